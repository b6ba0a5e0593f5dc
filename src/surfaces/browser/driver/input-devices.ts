import { type Key, keyNamed, MODIFIERS } from '../../shared/picture/keys.js';
import type { Point } from '../page-api.js';
import type { Button, Engine, Held } from './engine.js';

/** The one pointer and keyboard. It knows what is held down, so that all of it can be let go. */
export class InputDevices {
  at: Point = { x: 0, y: 0 };
  private readonly keys = new Map<string, Key>();
  private readonly buttons = new Set<Button>();

  constructor(private readonly browser: { readonly engine: Engine }) {}

  private get held(): Held {
    return { modifiers: MODIFIERS.filter((name) => this.keys.has(`${name}Left`)), buttons: [...this.buttons] };
  }

  move(page: string, { x, y }: Point): Promise<unknown> {
    this.at = { x, y };
    return this.browser.engine.pointer(page, { type: 'move', x, y }, this.held);
  }

  async button(page: string, type: 'down' | 'up', button: Button, count = 1): Promise<unknown> {
    if (this.buttons.has(button) === (type === 'down')) return;
    this.buttons[type === 'down' ? 'add' : 'delete'](button);
    return this.browser.engine.pointer(page, { type, button, count, ...this.at }, this.held);
  }

  wheel(page: string, by: Point): Promise<unknown> {
    return this.browser.engine.pointer(page, { type: 'wheel', by, ...this.at }, this.held);
  }

  async key(page: string, type: 'down' | 'up', key: Key): Promise<unknown> {
    const id = key.code || key.key;
    if (type === 'up') return this.keys.delete(id) && this.browser.engine.key(page, type, key, this.held);
    // Another layout has Shift on other characters than this one.
    const shift = keyNamed('Shift') as Key;
    const { modifiers } = this.held;
    const flips = key.shifted === !modifiers.includes('Shift') && modifiers.every((name) => name === 'Shift');
    if (flips) await this.key(page, key.shifted ? 'down' : 'up', shift);
    this.keys.set(id, key);
    await this.browser.engine.key(page, type, key, this.held);
    if (!flips) return;
    await this.key(page, 'up', key);
    return this.key(page, key.shifted ? 'up' : 'down', shift);
  }

  /** Presses those that are not down. */
  async hold(page: string, keys: Iterable<Key>): Promise<void> {
    for (const key of keys) if (!this.keys.has(key.code)) await this.key(page, 'down', key);
  }

  async press(page: string, chord: readonly Key[]): Promise<void> {
    for (const key of chord) await this.key(page, 'down', key);
    for (const key of chord.toReversed()) await this.key(page, 'up', key);
  }

  async release(page: string): Promise<void> {
    for (const button of this.held.buttons) await this.button(page, 'up', button);
    const pressed = [...this.keys.values()];
    for (const key of pressed) await this.key(page, 'up', key);
  }
}
