import { Guest } from '../../plugin/guest.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import type { Machine } from '../host/machine.js';
import { rescueTimeoutOf } from '../rescues/rescuer.js';

/** A rig's machine over one link, and what this server has last done to it. */
export class HeldMachine {
  readonly guest: Guest;
  /** From the moment at which it is told to freeze, until it has thawed. */
  frozen = false;
  /** The deadline that its keeper was last given. */
  private deadline = 0;

  constructor(readonly machine: Machine) {
    this.guest = new Guest(machine.link, machine.replyTimeoutMs, machine.device);
  }

  async setFrozen(frozen: boolean, signal: AbortSignal): Promise<void> {
    if (frozen === this.frozen) return;
    this.frozen = true;
    await unlessAborted(frozen ? this.machine.freeze() : this.machine.thaw(), signal);
    this.frozen = frozen;
  }

  /** Its keeper ends it at a deadline, in case no server does. */
  async keepUntil(deadline: number): Promise<void> {
    if (deadline === this.deadline) return;
    // On a full disk the old deadline stands.
    await this.machine.extend?.(deadline).catch(() => {});
    this.deadline = deadline;
  }

  /** Returns the guest, running, with its deadline put off far enough to save its work. */
  async wakeForRescue(now: number): Promise<Guest> {
    const { machine } = this;
    using scope = new AbortScope(machine.stall?.());
    scope.signal.throwIfAborted();
    await this.keepUntil(Math.max(this.deadline, now + rescueTimeoutOf(machine) + machine.replyTimeoutMs));
    scope.abortAfter(machine.replyTimeoutMs / 2, () => new Error('The guest did not wake.'));
    await this.setFrozen(false, scope.signal);
    return this.guest;
  }
}
