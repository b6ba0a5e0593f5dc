import { setTimeout as sleep } from 'node:timers/promises';
import { soundSenderFor, type Sound } from '../../shared/driver/sound.js';
import { type Key, keyNamed, MODIFIERS } from '../../shared/picture/keys.js';
import { PICTURE_CHANNEL, type Size } from '../../shared/picture/measures.js';
import type { ViewMessage } from '../../shared/picture/view-messages.js';
import { type LinkStream, unlessAborted } from '../../../plugin/guest-side.js';
import { DropDown } from './drop-down.js';
import type { LivePicture } from './live-picture.js';
import type { Session } from './session.js';
import { Visit } from './visit.js';

const FRAME_MS = 33;
const RETRY_MS = 250;
const MAX_QUEUED_INPUT = 1000;
/** No engine's event tells of a new title, or of an address that a script has set. */
const TABS_MS = 1000;
const PRESSES: Input['type'][] = ['pointer_down', 'key_down', 'text', 'wheel'];
/** The keys that open a `<select>`. */
const OPENERS = [' ', 'Enter', 'F4'];
const ALT_OPENERS = ['ArrowDown', 'ArrowUp'];

type Input = Exclude<ViewMessage, { type: 'sound' | 'resize' }>;

/** One open view: pictures and sound out, a person's input in. */
export class Viewer {
  private readonly inputs: Input[] = [];
  /** The modifiers that the person holds. A step lets go of them, also the copy or paste that they are held for. */
  private readonly modifiers = new Set<Key>();
  private readonly dropDown: DropDown;
  /** The last key that went down, if it may open a list. */
  private opener: Key | undefined;
  private tabs: ReturnType<Session['listTabs']> | undefined;
  private wake = (): void => {};
  private wantsPicture = false;
  private wantedSize: Size | undefined;
  private hasTouched = false;
  private hasJustClicked = false;

  constructor(
    private readonly session: Session,
    private readonly stream: LinkStream,
  ) {
    this.dropDown = new DropDown(session, () => this.wake());
  }

  async serve(picture: LivePicture, sound: Sound): Promise<void> {
    const wake = (): void => this.wake();
    const relist = (): void => {
      this.tabs = undefined;
      wake();
    };
    const sendSound = soundSenderFor(this.stream);
    await this.session.ready();
    const leave = picture.join(wake);
    this.session.events.on('change', relist);
    const timer = setInterval(relist, TABS_MS * this.session.pace);
    // It ends with the stream.
    this.show(picture).catch(() => this.stream.close());
    try {
      for await (const item of this.stream) {
        const message = (item.channel === 'message' ? item.value : {}) as ViewMessage | { type: 'next' };
        if (message.type === 'next') {
          this.wantsPicture = true;
          wake();
        } else if (message.type === 'sound') sound.set(sendSound, message.on);
        else if (message.type === 'resize') this.resize(message);
        else this.queue(message);
      }
    } finally {
      leave();
      sound.set(sendSound, false);
      this.session.events.off('change', relist);
      clearInterval(timer);
      this.dropDown.close();
      this.queue({ type: 'release' });
    }
  }

  private async show(picture: LivePicture): Promise<never> {
    const { session, stream } = this;
    const shown = { version: -1, state: '', bytes: Buffer.alloc(0) as Buffer };
    for (;;) {
      const woken = new Promise<void>((resolve) => (this.wake = resolve));
      const { dialog = null } = await session.ready();
      const tabs = await (this.tabs ??= session.listTabs());
      const state = { type: 'state', ...session.viewport, tabs, dialog, choices: this.dropDown.choices };
      if (shown.state !== (shown.state = JSON.stringify(state))) await stream.sendMessage(state);
      if (this.wantsPicture && picture.version !== shown.version) {
        const frame = await unlessAborted(picture.take(), stream.closed).catch(() => undefined);
        if (!frame) {
          // A page that is being replaced has none for now.
          await sleep(RETRY_MS, undefined, { signal: stream.closed });
          continue;
        }
        const { jpeg: bytes, version } = frame;
        shown.version = version;
        if (!bytes.equals(shown.bytes)) {
          this.wantsPicture = false;
          shown.bytes = bytes;
          await stream.send(bytes, PICTURE_CHANNEL);
          await stream.sendMessage({ type: 'picture' });
        }
      }
      await unlessAborted(Promise.all([woken, sleep(FRAME_MS * session.pace)]), stream.closed);
    }
  }

  /** Between steps, so that no click is aimed at one layout and lands on another. */
  private resize({ width, height }: Size): void {
    const waits = this.wantedSize !== undefined;
    this.wantedSize = { width, height };
    if (waits) return;
    const apply = (): Promise<void> => {
      const size = this.wantedSize ?? this.session.viewport;
      this.wantedSize = undefined;
      return this.session.resize(size).finally(() => this.session.noteUse('input'));
    };
    // A browser that has ended gets the size when it starts again.
    this.session.inTurn(apply).catch(() => {});
  }

  private queue(input: Input): void {
    // Anyone may send these two, and they must not reach what another person holds.
    if (input.type === 'choose' && input.index < 0) return this.dropDown.close();
    if (input.type === 'release' && !this.hasTouched) return;
    this.hasTouched = input.type !== 'release';
    const { inputs } = this;
    if (inputs.length > 1 && input.type === 'pointer_move' && inputs.at(-1)?.type === 'pointer_move') inputs.pop();
    if (inputs.length >= MAX_QUEUED_INPUT && input.type !== 'release') return;
    if (inputs.push(input) === 1) void this.drain();
  }

  private async drain(): Promise<void> {
    this.session.busyViewers++;
    for (let [input] = this.inputs; input; [input] = this.inputs) {
      // Input that meets a dialog or a closed tab is lost, as it would be on a real screen.
      await this.perform(input).catch(() => {});
      this.inputs.shift();
    }
    this.session.busyViewers--;
  }

  private async perform(input: Input): Promise<void> {
    const { session, dropDown } = this;
    const { devices } = session;
    session.noteUse('input');
    if (input.type === 'release') this.modifiers.clear();
    if (PRESSES.includes(input.type)) dropDown.close();
    const key = 'key' in input ? keyNamed(input.key) : undefined;
    if (key && MODIFIERS.includes(key.key)) this.modifiers[input.type === 'key_down' ? 'add' : 'delete'](key);
    const visit = new Visit(session, await session.ready(), new AbortController().signal);
    if (input.type === 'choose') return dropDown.choose(visit, input.index);
    await visit.guard(async (page) => {
      if (input.type === 'release') return devices.release(page);
      if (input.type === 'text') return session.engine.insertText(page, input.text);
      if (PRESSES.includes(input.type))
        await devices.hold(
          page,
          [...this.modifiers].filter((each) => each !== key),
        );
      if ('key' in input) return this.key(page, input.type, key as Key);
      await devices.move(page, input);
      if (input.type === 'wheel') return devices.wheel(page, { x: input.delta_x, y: input.delta_y });
      if (input.type !== 'pointer_move')
        return devices.button(page, input.type === 'pointer_down' ? 'down' : 'up', input.button, input.count);
    });
    if (input.type === 'pointer_up' && input.button === 'left') void dropDown.look({ x: input.x, y: input.y });
    if (input.type === 'pointer_up' || input.type === 'key_down') this.hasJustClicked = input.type === 'pointer_up';
    if (input.type === 'key_up' && key && key === this.opener) void dropDown.look();
  }

  private async key(page: string, type: 'key_down' | 'key_up', key: Key): Promise<unknown> {
    const { devices, engine } = this.session;
    if (type === 'key_up') return devices.key(page, 'up', key);
    // WebKit queues keys apart from the pointer, and one could overtake the click that gives its field the focus.
    if (this.hasJustClicked) await engine.caughtUp?.();
    const holdsAlt = this.modifiers.has(keyNamed('Alt') as Key);
    this.opener = (holdsAlt ? ALT_OPENERS : OPENERS).includes(key.key) ? key : undefined;
    // Option and AltGr make such characters. To the engines, a key with Alt is a shortcut.
    if (holdsAlt && key.code === '') return engine.insertText(page, key.key);
    return devices.key(page, 'down', key);
  }
}
