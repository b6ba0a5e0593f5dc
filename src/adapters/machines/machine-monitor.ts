import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { Outage } from '../../events/store/store.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import { describeDiskTrouble } from '../../protocol/disk-trouble.js';
import { isNearlyFull } from '../host/free-space.js';
import type { Driver } from './driver.js';
import type { Keeper } from './keeper.js';

const LOOK_MS = 1000;
/** A look that is this much early or late by the wall clock means that it was set, or that the host slept. */
const JUMP_MS = 2000;
/** The disk may have been full only between two looks, so the machine is asked this often in any case. */
const LOOKS_PER_QUESTION = 15;

export function stallError(): Outage {
  return new Outage(
    `The rig is paused, and has lost nothing. ${describeDiskTrouble('full')} The rig then resumes by itself.`,
  );
}

export function lacksRoom(driver: Driver, keeper: Keeper): boolean {
  return isNearlyFull(driver.diskFolderOf?.(keeper) ?? keeper.folder);
}

function forManyActions(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Freezes and thaws a machine, and meanwhile looks after it: its clock follows the host's, and it waits out a full disk. */
export class MachineMonitor {
  private readonly inTurn = pLimit(1);
  private readonly timer = setInterval(() => this.look(), LOOK_MS).unref();
  private readonly waiting: (() => void)[] = [];
  private stalling = forManyActions();
  private frozen = false;
  private looks = 0;
  private lookedAt = Date.now();

  constructor(
    private readonly driver: Driver,
    private readonly keeper: Keeper,
    private readonly setClock: () => Promise<unknown>,
  ) {}

  get stall(): AbortSignal {
    return this.stalling.signal;
  }

  get isFrozen(): boolean {
    return this.frozen;
  }

  /** For work that may leave the machine frozen. */
  freezing<T>(work: () => Promise<T>): Promise<T> {
    this.frozen = true;
    return this.inTurn(work);
  }

  /** The signal ends only the wait for the guest to take the time. */
  async thaw(signal?: AbortSignal): Promise<void> {
    await this.inTurn(() => this.resume());
    this.frozen = false;
    for (const resolve of this.waiting.splice(0)) resolve();
    using scope = new AbortScope(this.stall, signal);
    await unlessAborted(this.setClock(), scope.signal).catch((error: unknown) => {
      if (!scope.signal.aborted) throw error;
    });
  }

  untilThawed(): Promise<void> {
    return new Promise((resolve) => (this.frozen ? this.waiting.push(resolve) : resolve()));
  }

  stop(): void {
    clearInterval(this.timer);
  }

  private look(): void {
    const before = this.lookedAt;
    const now = (this.lookedAt = Date.now());
    if (this.frozen) return;
    // The rig reports a machine that is lost, and an action one that does not answer.
    if (Math.abs(now - before - LOOK_MS) > JUMP_MS) this.setClock().catch(() => {});
    if (!this.driver.isStalled || this.inTurn.activeCount > 0) return;
    if (this.stall.aborted || ++this.looks % LOOKS_PER_QUESTION === 0 || lacksRoom(this.driver, this.keeper))
      this.inTurn(() => this.followDisk()).catch(() => {});
  }

  private async followDisk(): Promise<void> {
    if (!this.stall.aborted && !(await this.driver.isStalled?.(this.keeper))) return;
    if (lacksRoom(this.driver, this.keeper)) return this.stalling.abort(stallError());
    await this.resume();
    this.setClock().catch(() => {});
  }

  private async resume(): Promise<void> {
    if (this.stall.aborted && lacksRoom(this.driver, this.keeper)) return;
    await this.driver.thaw(this.keeper);
    if (this.stall.aborted) this.stalling = forManyActions();
  }
}
