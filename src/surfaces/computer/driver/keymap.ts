import type { XServer } from '../../shared/driver/x-server.js';

/** From here on are keys for media and such, which no program misses. */
const FIRST_MEDIA_KEYCODE = 192;
const FIRST_VENDOR_KEYSYM = 0x10000000;
/** The key beside the left Shift, which a US keyboard lacks. */
const ISO_KEYCODE = 94;

export interface Place {
  keycode: number;
  /** For a character on the keyboard: whether it needs Shift. */
  shifted?: boolean;
}

/**
 * Where each symbol is on the keyboard. One that is not there is put on a spare key, and stays. A program looks a key up
 * only when it gets round to the event, so a spare key is given another symbol only once programs have caught up.
 */
export class Keymap {
  private readonly bound = new Map<number, number>();
  private readonly inUse = new Set<number>();
  private places = new Map<number, Place>();
  private spare: number[] = [];
  private isStale = true;

  constructor(
    private readonly x: XServer,
    private readonly caughtUp: () => Promise<void>,
  ) {
    x.client.on('event', ({ name }) => name === 'MappingNotify' && (this.isStale = true));
  }

  /** For a few symbols at a time. `held` are keys that must keep theirs. */
  async placesOf(keysyms: readonly number[], held: Iterable<number>): Promise<Place[]> {
    if (this.isStale) await this.read();
    const missing = [...new Set(keysyms)].filter((keysym) => !this.places.has(keysym));
    const keep = (): void => {
      for (const keycode of [...held, ...keysyms.map((each) => this.places.get(each)?.keycode ?? 0)])
        this.inUse.add(keycode);
    };
    const free = (): number[] => this.spare.filter((keycode) => !this.inUse.has(keycode));
    keep();
    if (missing.length > free().length) {
      // A program may answer one ping ahead of keys that it has queued for itself.
      await this.caughtUp();
      await this.caughtUp();
      this.inUse.clear();
      keep();
    }
    for (const keysym of missing) this.bind(free()[0], keysym);
    const places = keysyms.map((keysym) => this.places.get(keysym) ?? { keycode: 0 });
    // Chromium reads keys and their symbols on two connections, and could take a key for what it was before.
    if (missing.length > 0) await this.caughtUp();
    return places;
  }

  private bind(keycode: number | undefined, keysym: number): void {
    if (keycode === undefined) throw new Error('The keyboard has no spare key left.');
    this.places.delete(this.bound.get(keycode) ?? 0);
    this.x.client.ChangeKeyboardMapping(keycode, 2, [keysym, keysym]);
    this.bound.set(keycode, keysym);
    this.places.set(keysym, { keycode });
    this.inUse.add(keycode);
  }

  private async read(): Promise<void> {
    this.isStale = false;
    const keys = (await this.x.keymap())
      .map(([plain = 0, shifted = 0], index) => ({ keycode: this.x.firstKeycode + index, plain, shifted }))
      .filter(({ keycode }) => keycode > this.x.firstKeycode && keycode !== ISO_KEYCODE);
    const isSpare = ({ keycode, plain, shifted }: (typeof keys)[number]): boolean =>
      plain + shifted === 0 ||
      this.bound.get(keycode) === plain ||
      (keycode >= FIRST_MEDIA_KEYCODE && plain >= FIRST_VENDOR_KEYSYM);
    this.spare = keys.filter(isSpare).map(({ keycode }) => keycode);
    // The first key that has a symbol wins.
    this.places = new Map();
    for (const { keycode, plain, shifted } of keys) {
      const hasLevels = plain !== shifted && shifted > 0 && shifted < 0x100;
      if (!this.places.has(plain)) this.places.set(plain, { keycode, shifted: hasLevels ? false : undefined });
      if (hasLevels && !this.places.has(shifted)) this.places.set(shifted, { keycode, shifted: true });
    }
  }
}
