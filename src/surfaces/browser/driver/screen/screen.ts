import { setTimeout as sleep } from 'node:timers/promises';
import type { Pointer, XEvent } from 'x11';
import { Selection } from '../../../shared/driver/selection.js';
import { XServer } from '../../../shared/driver/x-server.js';
import type { Key } from '../../../shared/picture/keys.js';
import type { Point } from '../../page-api.js';
import type { Heard } from '../../shell-api.js';
import type { Clipboard, Held, Launch, PointerInput } from '../engine.js';
import { clipboardOf } from './clipboard.js';

const DISPLAY = ':0';
export const SCREEN_ENV = {
  DISPLAY,
  NO_AT_BRIDGE: '1',
  GSETTINGS_BACKEND: 'memory',
  DBUS_SESSION_BUS_ADDRESS: 'disabled:',
};
const BUTTONS = { left: 1, middle: 2, right: 3 };
/** GTK takes two presses within 400 ms and 5 pixels for a double click. */
const DOUBLE_CLICK = { ms: 420, pixels: 6 };
/** A scroll bar or a drag takes input that no page hears of. */
const HEARD_MS = 1000;

let started: Promise<Screen> | undefined;

/** An X server that no one sees. A browser's viewport lies in its top left corner, and gets input as from hardware. */
export class Screen {
  readonly clipboard: Clipboard;
  private readonly keycodes: Map<number, number>;
  private readonly unheard = new Map<Heard, number>();
  private at: Point = { x: -1, y: -1 };
  private lastPress = { x: 0, y: 0, at: 0 };

  private constructor(
    private readonly launch: Launch,
    readonly x: XServer,
    selection: Selection,
    /** What a drop offers to the window under the pointer. */
    readonly drag: Selection,

    keymap: number[][],
  ) {
    this.clipboard = clipboardOf(selection);
    // The first key that has a symbol wins, and any without Shift before any with it.
    const symbols = [0, 1].flatMap((level) =>
      keymap.map((row, index) => [row[level] ?? 0, x.firstKeycode + index] as const),
    );
    this.keycodes = new Map(symbols.filter(([, keycode]) => keycode !== 94).toReversed());
  }

  /** It outlasts a browser that crashes. */
  static open(launch: Launch): Promise<Screen> {
    const open = async (): Promise<Screen> => {
      const x = await XServer.start(launch.host, DISPLAY);
      const named = (name: string): Promise<Selection> => Selection.named(x, name, () => launch.pace());
      return new Screen(launch, x, await named('CLIPBOARD'), await named('XdndSelection'), await x.keymap());
    };
    return (started ??= open());
  }

  async pointer(input: PointerInput, { buttons }: Held): Promise<void> {
    const { MotionNotify, ButtonPress, ButtonRelease } = this.x.test;
    const x = Math.round(input.x);
    const y = Math.round(input.y);
    if (x !== this.at.x || y !== this.at.y) {
      this.at = { x, y };
      if (buttons.length === 0) this.unheard.set('pointermove', 1);
      this.fake(MotionNotify, 0);
    }
    if (input.type === 'down') {
      const near = Math.max(Math.abs(x - this.lastPress.x), Math.abs(y - this.lastPress.y)) <= DOUBLE_CLICK.pixels;
      if (near && input.count === 1) await sleep(Math.max(0, this.lastPress.at + DOUBLE_CLICK.ms - performance.now()));
      this.lastPress = { x, y, at: performance.now() };
      this.fake(ButtonPress, BUTTONS[input.button]);
    } else if (input.type === 'up') {
      this.expect('pointerup');
      this.fake(ButtonRelease, BUTTONS[input.button]);
    }
  }

  /** Turns the wheel by whole notches. */
  turn({ x, y }: Point): void {
    const { ButtonPress, ButtonRelease } = this.x.test;
    const buttons = [
      ...Array<number>(Math.abs(y)).fill(y < 0 ? 4 : 5),
      ...Array<number>(Math.abs(x)).fill(x < 0 ? 6 : 7),
    ];
    this.unheard.set('wheel', 1);
    for (const button of buttons) for (const type of [ButtonPress, ButtonRelease]) this.fake(type, button);
  }

  key(type: 'down' | 'up', key: Key): void {
    if (type === 'up') this.expect('keyup');
    this.hold(type, key);
  }

  /** The same, with no wait for a page to hear of it. */
  hold(type: 'down' | 'up', { keysym }: Key): void {
    const { KeyPress, KeyRelease } = this.x.test;
    this.fake(type === 'down' ? KeyPress : KeyRelease, this.keycodes.get(keysym) ?? 0);
  }

  /** A page has had an event. The end of a drag stands for the release that ended it. */
  heard(event: Heard): void {
    const kind = event === 'dragend' ? 'pointerup' : event;
    const left = (this.unheard.get(kind) ?? 0) - 1;
    if (left > 0) this.unheard.set(kind, left);
    else this.unheard.delete(kind);
  }

  async caughtUp(): Promise<void> {
    const pace = this.launch.pace();
    const left = (): number => [...this.unheard.values()].reduce((sum, count) => sum + count, 0);
    for (let last = -1, end = 0; left() > 0; await sleep(2 * pace)) {
      if (left() !== last) end = performance.now() + HEARD_MS * pace;
      last = left();
      if (performance.now() > end) this.unheard.clear();
    }
  }

  /** The window under the pointer. */
  async window(): Promise<number> {
    return (await this.x.ask<Pointer>((done) => this.x.client.QueryPointer(this.x.root, done))).child;
  }

  /** With no window manager, nothing else gives the browser the keyboard. */
  async focus(): Promise<void> {
    await this.pointer({ type: 'move', x: 0, y: 0 }, { buttons: [], modifiers: [] });
    while ((await this.window()) === 0) await sleep(50);
    this.x.client.SetInputFocus(await this.window(), 1);
    this.unheard.clear();
  }

  watch(changed: () => void): () => void {
    const { damage } = this.x;
    const id = this.x.client.AllocID();
    let notices = 0;
    const listener = (event: XEvent): void => {
      if (event.name !== 'DamageNotify' || event.damage !== id) return;
      damage.Subtract(id, 0, 0);
      // The X server starts by telling of the whole screen.
      if (++notices > 1) changed();
    };
    this.x.client.on('event', listener);
    damage.Create(id, this.x.root, damage.ReportLevel.NonEmpty);
    return () => {
      this.x.client.off('event', listener);
      damage.Destroy(id);
    };
  }

  /** `caughtUp` waits for one more of these. */
  expect(event: Heard): void {
    this.unheard.set(event, (this.unheard.get(event) ?? 0) + 1);
  }

  private fake(type: number, detail: number): void {
    this.x.test.FakeInput(type, detail, 0, this.x.root, this.at.x, this.at.y);
  }
}
