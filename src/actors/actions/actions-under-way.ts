import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { RunningAction } from './running-action.js';
import { HandedOver } from './suspension.js';

/** The actions between their request and their reply, as a reload sees them. */
export class ActionsUnderWay {
  /** Those that have started and have no outcome yet, by id. */
  readonly running = new Map<string, RunningAction>();
  private readonly all = new Set<Promise<unknown>>();
  private readonly leaver = new AbortController();
  /** Aborts when this server starts to make way for the next. */
  readonly leaving: AbortSignal = this.leaver.signal;
  private left = false;

  constructor() {
    setMaxListeners(0, this.leaving);
  }

  track<T>(action: Promise<T>): Promise<T> {
    this.all.add(action);
    return action.finally(() => this.all.delete(action));
  }

  add(id: string, action: RunningAction): void {
    this.running.set(id, action);
    if (this.left) action.breakOff();
  }

  /** The running actions that the next server could not go on with. */
  unmovable(): RunningAction[] {
    return [...this.running.values()].filter((action) => !action.canMove);
  }

  /** Whether a hand-over would interrupt nothing. */
  get canAllMove(): boolean {
    return this.all.size === this.running.size && this.unmovable().length === 0;
  }

  /** From here on, an action that has not begun is left to the next server if its caller can follow it there. */
  beginLeaving(): void {
    this.leaver.abort(new HandedOver());
  }

  /** Suspends the actions that can move, and interrupts the others. Resolves once each caller knows which. */
  async handOver(): Promise<void> {
    // Between turns of the event loop, every action has noted in its state all that it has read.
    await nextTurn();
    this.left = true;
    for (const action of this.running.values()) action.breakOff();
    await Promise.allSettled(this.all);
  }
}
