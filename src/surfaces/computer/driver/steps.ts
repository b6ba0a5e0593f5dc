import type { Size } from '../../shared/picture/measures.js';
import { Fault } from '../faults.js';
import { type Pair, rescale, stillSizeOf } from '../../shared/picture/scaling.js';
import type { Outcome } from '../replies.js';
import type { Inputs, StepName } from '../wire.js';
import type { Desktop } from './desktop.js';

const MAX_READERS = 1000;

/** The layout of the screen in each caller's last screenshot. */
const layoutsSeen = new Map<string, number>();

export function noteScreenshot(reader: string, layout: number): void {
  layoutsSeen.delete(reader);
  layoutsSeen.set(reader, layout);
  if (layoutsSeen.size > MAX_READERS) layoutsSeen.delete(layoutsSeen.keys().next().value ?? '');
}

/** One caller's step on the desktop. */
export class Step {
  constructor(
    readonly desktop: Desktop,
    private readonly reader: string,
    readonly signal: AbortSignal,
  ) {}

  /** The size of the picture that the caller's coordinates are in. With no screenshot so far, that of the first. */
  get still(): Size {
    const { size, layout } = this.desktop.display;
    if ((layoutsSeen.get(this.reader) ?? layout) !== layout) throw new Fault('stale_still');
    return stillSizeOf(size);
  }

  onScreen(coordinate: readonly number[]): Pair {
    const { still } = this;
    const [x = 0, y = 0] = coordinate;
    if (x > still.width || y > still.height) throw new Fault('outside', `It is ${still.width}x${still.height}.`);
    // The far edge counts as the last pixel.
    return rescale([Math.min(x, still.width - 1), Math.min(y, still.height - 1)], still, this.desktop.display.size);
  }

  /** In a screenshot of the screen as it is now. */
  inStill(point: Pair): Pair {
    const { size } = this.desktop.display;
    return rescale(point, size, stillSizeOf(size));
  }

  /** Gives input in its turn, and resolves once the program that has the keyboard has had it. */
  withInput = async <T>(work: () => Promise<T>): Promise<T> => {
    const { desktop } = this;
    const result = await desktop.inTurn(() => {
      this.signal.throwIfAborted();
      desktop.session.use();
      desktop.devices.takeOver(this.reader);
      return work();
    });
    await desktop.windows.caughtUp();
    return result;
  };
}

export type Steps<Names extends StepName> = {
  [Name in Names]: (input: Inputs[Name], step: Step) => Promise<Outcome | void>;
};
