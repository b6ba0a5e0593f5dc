import type { Claims } from '../cluster/claims.js';
import type { Mailbox } from '../rig/mailbox.js';
import { isAwake } from '../rig/rig.js';

/** One rig's part of the memory budget. It follows the rig's claim, and so lags behind the rig's state. */
export class ReservedMemory {
  /** A rig that an earlier server hibernated may still have its memory in its claim, so each starts out with it. */
  private isHeld = true;
  private isForWake = false;
  private waiting: (() => void)[] = [];

  constructor(
    private readonly mailbox: Mailbox,
    private readonly claims: Claims,
  ) {
    mailbox.onChange(() => this.tellWaiting());
  }

  get bytes(): number {
    return this.isHeld ? this.mailbox.rig.spec.memory_bytes : 0;
  }

  /** Whether the rig is about to give its memory up. */
  get isLeaving(): boolean {
    const { state } = this.mailbox.rig;
    return this.isHeld && !this.isForWake && state !== 'booting' && !isAwake(state);
  }

  /** Resolves once the memory is free, or the rig turns out to keep it. */
  untilSettled(): Promise<void> {
    return new Promise((resolve) => (this.isLeaving ? this.waiting.push(resolve) : resolve()));
  }

  /** For a wake that has reserved it. It stays until `endWake`, although the rig is still hibernated. */
  take(): void {
    this.isHeld = this.isForWake = true;
    this.tellWaiting();
  }

  /** A reservation that failed in an outage may have been stored, so it counts as held until it is released. */
  endWake(): void {
    this.isHeld = true;
    this.isForWake = false;
  }

  /** For a hibernated rig whose machine is gone. */
  async release(): Promise<void> {
    if (!this.isLeaving) return;
    await this.claims.releaseMemory(this.mailbox.rig.id);
    this.noteReleased();
  }

  noteReleased(): void {
    this.isHeld = false;
    this.tellWaiting();
  }

  private tellWaiting(): void {
    if (!this.isLeaving) for (const resolve of this.waiting.splice(0)) resolve();
  }
}
