import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { eventMask } from 'x11';
import { unlessAborted } from '../../../plugin/guest-side.js';
import type { Clip } from '../../shared/driver/clips.js';
import { Selection } from '../../shared/driver/selection.js';
import { XServer } from '../../shared/driver/x-server.js';
import { type Size, USUAL_VIEWPORT } from '../../shared/picture/measures.js';
import type { Pair } from '../../shared/picture/scaling.js';
import { poll } from '../../shared/poll.js';
import { DISPLAY } from '../wire.js';
import { Display } from './display.js';
import { InputDevices } from './input-devices.js';
import type { Session } from './session.js';
import { Tiles } from './tiles.js';
import { Windows } from './windows.js';

/** A screen has settled when nothing was drawn for the first of these. It is given up on after the second. */
const QUIET_MS = 200;
const SETTLE_MS = 3000;
const SESSION_MS = 30_000;
const POLL_MS = 25;

type Selections = Record<'clipboard' | 'primary' | 'drag', Selection>;

/** One X server with its session, from its start to its end. */
export class Desktop {
  readonly windows: Windows;
  readonly devices: InputDevices;
  /** What a viewer last dragged out of the picture. */
  draggedOut: Clip | undefined;
  lastPress = { point: [0, 0] as Pair, at: Number.NEGATIVE_INFINITY, drags: 0 };
  /** Resolves once the windows have found their places in the screen's latest size. */
  resized: Promise<unknown> = Promise.resolve();
  private readonly queue = pLimit(1);

  private constructor(
    readonly x: XServer,
    readonly session: Session,
    readonly tiles: Tiles,
    readonly display: Display,
    readonly selections: Selections,
  ) {
    this.windows = new Windows(x, () => session.pace);
    this.devices = new InputDevices(x, this.windows);
  }

  static async start(session: Session): Promise<Desktop> {
    const x = await XServer.start(session.host, DISPLAY);
    const { StructureNotify, SubstructureNotify, PropertyChange } = eventMask;
    x.client.ChangeWindowAttributes(x.root, { eventMask: StructureNotify | SubstructureNotify | PropertyChange });
    const tiles = new Tiles(x);
    const display: Display = await Display.open(x, () => tiles.reset(display.size));
    await display.resize(USUAL_VIEWPORT);
    const named = (name: string): Promise<Selection> => Selection.named(x, name, () => session.pace);
    const selections = {
      clipboard: await named('CLIPBOARD'),
      primary: await named('PRIMARY'),
      drag: await named('XdndSelection'),
    };
    const desktop = new Desktop(x, session, tiles, display, selections);
    desktop.devices.setRepeating(false);
    session.run(x.ended);
    await desktop.until(() => desktop.windows.isManaged(), SESSION_MS * session.pace, x.ended);
    await desktop.settle(x.ended);
    return desktop;
  }

  /** Whether a program has begun a drag since the button that is down was pressed. */
  get isDragging(): boolean {
    return this.devices.holdsButton && this.selections.drag.claims > this.lastPress.drags;
  }

  notePress(point: Pair): void {
    this.lastPress = { point, at: performance.now(), drags: this.selections.drag.claims };
  }

  /** Input and changes of size take turns, so that no click is aimed at one layout and lands on another. */
  inTurn<T>(work: () => Promise<T> | T): Promise<T> {
    return this.queue(() => unlessAborted(Promise.resolve().then(work), this.x.ended));
  }

  /** To be called in turn. */
  async resize(size: Size): Promise<void> {
    if (this.display.has(size)) return;
    const resizing = async (): Promise<void> => {
      const { windows } = this;
      const active = await windows.active();
      // JWM starts over, which loses the focus. An image's own window manager may or may not.
      const restart = this.session.isOwn ? undefined : windows.managerRestart();
      await Promise.all([restart, this.display.resize(size)]);
      if (!restart) await windows.managerCaughtUp({ starting: true });
      await windows.managerCaughtUp({ starting: true });
      await Promise.all((await windows.ids()).map((window) => windows.fit(window)));
      if (active !== 0) await windows.focus(active);
      await this.settle(this.x.ended, QUIET_MS * 5);
    };
    const done = resizing();
    this.resized = Promise.allSettled([done]);
    await done;
  }

  /** False if the screen kept changing. */
  async settle(signal: AbortSignal, withinMs = SETTLE_MS): Promise<boolean> {
    const { tiles, session } = this;
    for (const end = performance.now() + withinMs * session.pace; performance.now() < end; ) {
      await this.windows.caughtUp();
      await tiles.collect();
      const { drawings } = tiles;
      await sleep(QUIET_MS * session.pace, undefined, { signal });
      await this.windows.caughtUp();
      await tiles.collect();
      if (tiles.drawings === drawings) return true;
    }
    return false;
  }

  /** False if the time ran out first. */
  until(isMet: () => Promise<boolean>, withinMs: number, signal: AbortSignal): Promise<boolean> {
    return poll(isMet, withinMs, POLL_MS * this.session.pace ** 2, signal);
  }
}
