import type { Pointer } from 'x11';
import type { XServer } from '../../shared/driver/x-server.js';
import type { Pair } from '../../shared/picture/scaling.js';
import { Keymap, type Place } from './keymap.js';
import { CAPS_LOCK, keysymOf, SHIFT } from './keysyms.js';
import type { Windows } from './windows.js';

export const BUTTONS = { left: 1, middle: 2, right: 3 };
export const WHEEL = { up: 4, down: 5, left: 6, right: 7 };
const LOCK_MASK = 2;
/** Fewer than the keyboard has spare keys. */
const CHARACTERS_AT_ONCE = 32;

/** The one pointer and keyboard. It knows what is held down, and by whom, so that all of it can be let go. */
export class InputDevices {
  private readonly keymap: Keymap;
  /** Keycodes by symbol. */
  private readonly keys = new Map<number, number>();
  private readonly buttons = new Set<number>();
  private holder: unknown;

  constructor(
    private readonly x: XServer,
    private readonly windows: Windows,
  ) {
    this.keymap = new Keymap(x, () => windows.caughtUp());
    // Input has to get through to a window manager that holds the X server while it moves a window.
    x.test.GrabControl(true);
  }

  get holdsButton(): boolean {
    return this.buttons.size > 0;
  }

  isHeldBy(holder: unknown): boolean {
    return this.holder === holder;
  }

  /** No one's input meets the keys and buttons that another has left down. */
  takeOver(holder: unknown): void {
    if (holder !== this.holder) this.release();
    this.holder = holder;
  }

  release(): void {
    for (const button of this.buttons) this.buttonUp(button);
    this.releaseKeys();
  }

  releaseKeys(): void {
    for (const keysym of [...this.keys.keys()].toReversed()) this.keyUp(keysym);
  }

  async position(): Promise<Pair> {
    const { rootX, rootY } = await this.pointer();
    return [rootX, rootY];
  }

  move([x, y]: Pair): void {
    this.x.test.FakeInput(this.x.test.MotionNotify, 0, 0, this.x.root, x, y);
  }

  /** A window manager freezes the pointer at each press, and presses that queue up behind it can get lost. */
  async buttonDown(button: number): Promise<void> {
    if (this.buttons.has(button)) return;
    this.buttons.add(button);
    this.fake(this.x.test.ButtonPress, button);
    await this.windows.managerCaughtUp();
  }

  buttonUp(button: number): void {
    if (this.buttons.delete(button)) this.fake(this.x.test.ButtonRelease, button);
  }

  async click(button: number, count: number): Promise<void> {
    for (let left = count; left > 0; left--) {
      await this.buttonDown(button);
      this.buttonUp(button);
    }
  }

  /** With `exact`, a held Shift does not change the character: another layout has Shift on others than this one. */
  async keyDown(keysym: number, exact = false): Promise<void> {
    const [place, shift] = await this.keymap.placesOf([keysym, SHIFT], this.keys.values());
    if (!place || !shift) return;
    // A key that is down already is being repeated.
    for (const [held, keycode] of this.keys) if (keycode === place.keycode) this.keyUp(held);
    const holdsShift = this.keys.has(SHIFT);
    const flips = place.shifted ? !holdsShift : place.shifted === false && holdsShift && exact;
    if (flips) this.press(shift, !holdsShift);
    this.press(place, true);
    this.keys.set(keysym, place.keycode);
    if (flips) this.press(shift, holdsShift);
  }

  keyUp(keysym: number): void {
    const keycode = this.keys.get(keysym);
    if (this.keys.delete(keysym) && keycode) this.press({ keycode }, false);
  }

  /** Does the work with those keys down. */
  async holding(keysyms: readonly number[], work?: () => unknown): Promise<void> {
    try {
      for (const keysym of keysyms) await this.keyDown(keysym);
      await work?.();
    } finally {
      for (const keysym of keysyms.toReversed()) this.keyUp(keysym);
    }
  }

  /** `between` is awaited after every few characters. */
  async type(text: string, between: () => Promise<void>): Promise<void> {
    this.releaseKeys();
    const keysyms = Array.from(text.replaceAll('\r\n', '\n').replaceAll(/[^\P{Cc}\t\r\n]/gu, ''), keysymOf);
    const locks = (await this.pointer()).keyMask & LOCK_MASK ? [CAPS_LOCK] : [];
    await this.holding(locks);
    try {
      for (let at = 0; at < keysyms.length; at += CHARACTERS_AT_ONCE) {
        if (at > 0) await between();
        const [shift, ...places] = await this.keymap.placesOf(
          [SHIFT, ...keysyms.slice(at, at + CHARACTERS_AT_ONCE)],
          [],
        );
        for (const place of places) {
          const chord = place.shifted && shift ? [shift, place] : [place];
          for (const key of chord) this.press(key, true);
          for (const key of chord.toReversed()) this.press(key, false);
        }
      }
    } finally {
      await this.holding(locks);
    }
  }

  setRepeating(on: boolean): void {
    this.x.client.ChangeKeyboardControl({ autoRepeatMode: Number(on) });
  }

  private pointer(): Promise<Pointer> {
    return this.x.ask((done) => this.x.client.QueryPointer(this.x.root, done));
  }

  private press({ keycode }: Place, down: boolean): void {
    this.fake(down ? this.x.test.KeyPress : this.x.test.KeyRelease, keycode);
  }

  private fake(type: number, detail: number): void {
    this.x.test.FakeInput(type, detail, 0, this.x.root, 0, 0);
  }
}
