import GLib from 'gi://GLib';
import JavaScriptCore, { type Value } from 'gi://JavaScriptCore?version=4.1';
import WebKit, { type Reply } from 'gi://WebKit2?version=4.1';
import { HELPER } from '../page-api.js';
import { tell } from './channel.js';
import type { FrameMessage } from './frame-message.js';

interface Frame {
  /** Set while the frame waits for work. */
  give?: (work: string) => void;
  queue: string[];
  calls: Map<number, { resolve(value: string): void; reject(error: Error): void }>;
}

/** WebKit evaluates in a top frame only. So a script in each other frame keeps asking for work, and is answered with it. */
const frames = new Map<string, Frame>();
let lastCall = 0;

function handOut(frame: Frame): void {
  const { give } = frame;
  const work = give && frame.queue.shift();
  if (!give || work === undefined) return;
  frame.give = undefined;
  give(work);
}

function receive(value: Value, reply: Reply): boolean {
  const message: FrameMessage = JSON.parse(value.to_string());
  const kept = reply.ref();
  const answer = (text: string): void => kept.return_value(JavaScriptCore.Value.new_string(value.get_context(), text));
  if (message.type === 'waiting') {
    const frame: Frame = frames.get(message.frame) ?? { queue: [], calls: new Map() };
    frames.set(message.frame, Object.assign(frame, { give: answer }));
    handOut(frame);
    return true;
  }
  answer('');
  if (message.type === 'heard') tell('heard', message.event);
  else if (message.type === 'done') {
    const { calls } = frames.get(message.frame) ?? {};
    if (message.error === undefined) calls?.get(message.call)?.resolve(message.value ?? '');
    else calls?.get(message.call)?.reject(new Error(message.error));
    calls?.delete(message.call);
  } else {
    for (const call of frames.get(message.frame)?.calls.values() ?? []) call.reject(new Error('The frame has gone.'));
    frames.get(message.frame)?.give?.('');
    frames.delete(message.frame);
  }
  return true;
}

export function inFrame(id: string, expression: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const frame = frames.get(id);
    if (!frame) throw new Error('The frame has gone.');
    frame.calls.set(++lastCall, { resolve, reject });
    frame.queue.push(JSON.stringify([lastCall, expression]));
    handOut(frame);
  });
}

/** Puts that script into every frame, in the helper's world. */
export function contentManager(scriptPath: string): unknown {
  const source = new TextDecoder().decode(GLib.file_get_contents(scriptPath)[1]);
  const manager = new WebKit.UserContentManager();
  const { UserScript, UserContentInjectedFrames, UserScriptInjectionTime } = WebKit;
  manager.add_script(
    UserScript.new_for_world(
      source,
      UserContentInjectedFrames.ALL_FRAMES,
      UserScriptInjectionTime.START,
      HELPER,
      null,
      null,
    ),
  );
  manager.connect('script-message-with-reply-received::driver', (_self, value: Value, reply: Reply) =>
    receive(value, reply),
  );
  manager.register_script_message_handler_with_reply('driver', HELPER);
  return manager;
}
