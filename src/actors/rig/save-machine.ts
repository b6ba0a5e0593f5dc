import { RigyardError } from '../../protocol/errors.js';
import type { Saved } from '../host/machine.js';
import { HibernationError } from '../lasting/hibernation-error.js';
import type { Savable } from '../snapshots/snapshot-taker.js';
import { cannotSave } from './boot.js';
import type { HeldMachine } from './held-machine.js';
import type { Mailbox } from './mailbox.js';

interface Parts {
  mailbox: Mailbox;
  held: HeldMachine | undefined;
  /** Runs work on the machine in the rig's queue. */
  onMachine<T>(this: void, work: (held: HeldMachine) => Promise<T>, signal: AbortSignal): Promise<T>;
  beforePause(this: void): void;
}

/** Only the pauses of a save hold up actions. One that `staysFrozen` is a hibernation, which is in the queue already. */
export async function saveMachine(
  { onSaved, ...order }: Parameters<Savable['save']>[0],
  { mailbox, held, onMachine, beforePause }: Parts,
): Promise<Saved> {
  order.signal.throwIfAborted();
  if (!held?.machine.save) throw held ? cannotSave(mailbox.rig.spec) : new HibernationError(mailbox.rig);
  const pausing = <T>(work: () => Promise<T>, isLast: boolean): Promise<T> => {
    const pause = async (current: HeldMachine): Promise<T> => {
      if (current.machine.id !== held.machine.id)
        throw new RigyardError('cancelled', 'The rig was rewound while this ran.');
      const { rig } = mailbox;
      beforePause();
      current.frozen = false;
      const result = await work();
      if (isLast) onSaved?.(rig);
      return result;
    };
    return order.staysFrozen ? pause(held) : onMachine(pause, order.signal);
  };
  const saved = await held.machine.save({ ...order, pausing });
  held.frozen ||= order.staysFrozen === true;
  return saved;
}
