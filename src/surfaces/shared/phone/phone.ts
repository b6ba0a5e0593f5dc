import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { LINK_DOWN, LinkError } from '../../../plugin/guest-side.js';
import {
  AbortScope,
  type DeviceSession,
  type Device,
  type Guest,
  messageOf,
  RigyardError,
  unlessAborted,
} from '../../../plugin/index.js';
import type { Size } from '../picture/measures.js';
import { Frame } from './frame.js';
import type { Handset, ScreenElement } from './handset.js';

const RECHECK_MS = 250;
const STILL_GAP_MS = 200;
const SETTLE_MS = 3000;
const ONLY_THE_VIEW = 'Parking only pauses its view: this phone cannot be frozen, so its apps run on.';

/** What is the same for every phone: the watch on it, its last picture, and taking turns. */
export class Phone<Own extends Handset = Handset> implements Device {
  readonly folder: string;
  readonly name: string;
  readonly freezes: boolean;
  readonly notes: string[];
  readonly lost: Promise<string>;
  /** When it was last given input, on the clock of `performance`. */
  readonly use = { at: performance.now(), stepAt: 0 };
  /** The screen's size in each caller's last still. */
  readonly seen = new Map<string, Size>();
  /** The last picture that was taken. */
  last: Frame | undefined;
  private readonly ended = new AbortController();
  private readonly inputTurn = pLimit(1);
  /** Android lets one program at a time read the tree. */
  private readonly reader = pLimit(1);
  private readonly camera = pLimit(1);
  private takenAt = 0;
  private paused: { over: Promise<void>; end: () => void } | undefined;
  private lose: (why: string) => void = () => {};
  private checking: Promise<boolean> | undefined;

  constructor(
    readonly handset: Own,
    session: DeviceSession,
  ) {
    this.folder = session.folder;
    this.name = handset.name;
    this.freezes = handset.freezer !== undefined;
    this.notes = [...handset.notes, ...(this.freezes ? [] : [ONLY_THE_VIEW])];
    this.lost = new Promise((resolve) => (this.lose = resolve));
    // It ends by being aborted.
    this.watch().catch(() => {});
  }

  /** The surface that asks is the one whose driver made it. */
  static of<Own extends Handset = Handset>({ device }: Guest): Phone<Own> {
    if (device instanceof Phone) return device;
    throw new RigyardError('invalid', 'This rig is not a phone.');
  }

  async freeze(): Promise<void> {
    let end = (): void => {};
    this.paused ??= { over: new Promise((resolve) => (end = resolve)), end };
    await this.explaining(async () => this.handset.freezer?.freeze());
  }

  async thaw(): Promise<void> {
    await this.explaining(async () => this.handset.freezer?.thaw());
    this.paused?.end();
    this.paused = undefined;
  }

  /** A picture that is at most that old. None is taken while the rig is parked. */
  async frame(signal: AbortSignal, ageMs = 0): Promise<Frame> {
    const since = performance.now() - ageMs;
    if (this.paused) await unlessAborted(this.paused.over, signal);
    const taking = this.camera(async () => {
      if (this.last && this.takenAt >= since) return this.last;
      const at = performance.now();
      using scope = new AbortScope(signal, this.ended.signal);
      this.last = await Frame.of(await this.handset.picture(scope.signal), this.last);
      this.takenAt = at;
      return this.last;
    });
    return unlessAborted(taking, signal);
  }

  /** Once two pictures in a row are the same, or `restless` after a while. */
  async settled(signal: AbortSignal): Promise<{ frame: Frame; restless: boolean }> {
    const end = performance.now() + SETTLE_MS;
    for (let before = await this.frame(signal); ; ) {
      await sleep(STILL_GAP_MS, undefined, { signal });
      const frame = await this.frame(signal);
      if (frame === before || performance.now() > end) return { frame, restless: frame !== before };
      before = frame;
    }
  }

  tree(signal: AbortSignal): Promise<ScreenElement[]> {
    return unlessAborted(
      this.reader(() => this.handset.tree(signal)),
      signal,
    );
  }

  /** Gives input, after any that came before. */
  async give<T>(signal: AbortSignal, input: () => Promise<T>): Promise<T> {
    try {
      return await unlessAborted(
        this.inputTurn(() => (signal.throwIfAborted(), input())),
        signal,
      );
    } finally {
      this.use.at = this.use.stepAt = performance.now();
    }
  }

  /** If the work fails because the device has vanished, the rig's failure is told in place of the tool's. */
  async explaining<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof RigyardError && ['action_failed', 'guest_unresponsive', 'unavailable'].includes(error.code))
        await this.requirePresent();
      throw error;
    }
  }

  async requirePresent(): Promise<void> {
    if (await this.isGone()) throw new LinkError(LINK_DOWN, await this.lost);
  }

  [Symbol.dispose](): void {
    this.ended.abort(new RigyardError('cancelled', 'The rig has ended.'));
  }

  private isGone(): Promise<boolean> {
    return (this.checking ??= this.look().finally(() => (this.checking = undefined)));
  }

  private async look(): Promise<boolean> {
    const since = performance.now();
    for (;;) {
      const trouble = await this.handset.trouble(this.paused !== undefined).catch((error: unknown) => ({
        why: `${this.name} cannot be reached: ${messageOf(error)}`,
        graceMs: 30_000,
      }));
      if (!trouble) return false;
      if (performance.now() - since >= trouble.graceMs) {
        this.lose(trouble.why);
        return true;
      }
      await sleep(RECHECK_MS, undefined, { signal: this.ended.signal });
    }
  }

  private async watch(): Promise<void> {
    do await sleep(this.handset.watchMs, undefined, { signal: this.ended.signal });
    while (!(await this.isGone()));
  }
}
