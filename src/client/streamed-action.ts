import { type ActionReply, type ActionRequest, OUTPUT_BYTE, type OutputChannel } from '../protocol/action.js';
import type { Problem } from '../protocol/errors.js';
import type { Channel } from './channel.js';
import { type Bytes, chunksOf, errorOf } from './transport.js';

export interface StreamOptions {
  input?: Bytes;
  /** The action is held back until what this gives has resolved. */
  onOutput?(channel: OutputChannel, bytes: Uint8Array): unknown;
  onStarted?(actionId: string): void;
  onProgress?(text: string): void;
  /** For a person who is there to answer: a connection that no rule allows waits on an ask. */
  ask?: boolean;
  /** Cancels the action. */
  signal?: AbortSignal;
}

/** Runs one action over the action socket, and closes it. */
export async function streamAction(
  opened: Channel,
  request: ActionRequest,
  options: StreamOptions,
): Promise<ActionReply> {
  using channel = opened;
  const { input = [], signal } = options;
  let failure: { error: unknown } | undefined;
  const fail = (error: unknown): void => {
    failure ??= { error };
    channel[Symbol.dispose]();
  };
  const cancel = (): void => fail(signal?.reason);
  const feed = async (): Promise<void> => {
    await channel.send(request);
    for await (const bytes of chunksOf(input)) if (!(await channel.send(bytes))) return;
    await channel.send({ type: 'end_input' });
  };

  signal?.throwIfAborted();
  signal?.addEventListener('abort', cancel);
  try {
    feed().catch(fail);
    for await (const frame of channel.frames()) {
      if (failure) break;
      if (frame instanceof Uint8Array) {
        await options.onOutput?.(frame[0] === OUTPUT_BYTE.stderr ? 'stderr' : 'stdout', frame.subarray(1));
        continue;
      }
      const { type, ...fields } = frame;
      if (type === 'started') options.onStarted?.(String(fields.action_id));
      if (type === 'progress') options.onProgress?.(String(fields.text));
      if (type === 'error') throw errorOf(fields as unknown as Problem);
      if (type === 'result') return fields as ActionReply;
    }
    throw failure ? failure.error : channel.lost();
  } finally {
    signal?.removeEventListener('abort', cancel);
  }
}
