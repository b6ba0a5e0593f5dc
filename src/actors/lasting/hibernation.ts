import pLimit from 'p-limit';
import { Outage } from '../../events/store/store.js';
import type { RigEventData } from '../../events/streams.js';
import { unlessAborted } from '../../protocol/abort.js';
import { asRigyardError, RigyardError } from '../../protocol/errors.js';
import type { Author } from '../../protocol/principal.js';
import { requireLive } from '../access/permissions.js';
import type { ReservedMemory } from '../capacity/reserved-memory.js';
import type { Claims } from '../cluster/claims.js';
import type { RigNetwork } from '../egress/network.js';
import { newId } from '../host/ids.js';
import { type Backend, BootFailure, type DeviceBackend, type Machine } from '../host/machine.js';
import type { Rescuer } from '../rescues/rescuer.js';
import { restore } from '../rig/boot.js';
import type { EffectQueue } from '../rig/effect-queue.js';
import type { MachineConnection } from '../rig/machine-connection.js';
import type { Mailbox } from '../rig/mailbox.js';
import type { Savable, SnapshotTaker } from '../snapshots/snapshot-taker.js';
import type { RecordWake } from './decide.js';

type Hibernated = RigEventData<'RigHibernated'>;

interface Parts {
  live: Savable & { ending: AbortSignal; connection: MachineConnection; rescuer: Rescuer; memory: ReservedMemory };
  mailbox: Mailbox;
  queue: EffectQueue;
  network: RigNetwork | undefined;
  backend: Backend | DeviceBackend;
  snapshots: SnapshotTaker;
  claims: Claims;
  /** Reserves the rig's memory, and evicts others if need be. */
  readmit(): Promise<void>;
  /** Brings the machine in line with the log. */
  reconcile(): void;
}

/** The effects of hibernating and waking one lasting rig. All but `wake` are called in the rig's queue. */
export class Hibernation {
  private readonly wakes = pLimit(1);
  /** The machine that was last made durable. */
  private durable: string | undefined;
  private isSuspended = false;

  constructor(private readonly parts: Parts) {}

  async makeDurable(machine: Machine): Promise<void> {
    if (this.durable === machine.id) return;
    // On a full disk this fails. The rig is usable all the same, and its next event tries again.
    const { live, snapshots, claims } = this.parts;
    await Promise.all([
      machine.makeDurable?.(),
      snapshots.flushAllOf(live.rig),
      claims.setLasting(live.rig.id, true),
    ]).then(
      () => (this.durable = machine.id),
      () => {},
    );
  }

  /** For a rig that is hibernating, and whose machine is attached. */
  async save(): Promise<void> {
    const { live, mailbox, snapshots } = this.parts;
    const { reason = 'requested' } = live.rig.hibernating ?? {};
    const isRescued = await live.rescuer.saveNow(() => live.connection.wake(live.ending), live.ending);
    // Programs that are at work go on writing between the two saves.
    const work_saved = isRescued && !live.rig.busy;
    const taken = await snapshots.take(live, { signal: live.ending, staysFrozen: true }).catch(asRigyardError);
    if (!(taken instanceof RigyardError)) {
      await using _held = taken;
      return await this.finish({ reason, snapshot: taken.id, bytes: taken.bytes, lost_memory: null, work_saved });
    }
    if (live.ending.aborted) return;
    if (reason === 'requested') {
      const code = taken.code === 'disk_short' ? taken.code : 'action_failed';
      await mailbox.sendThroughOutage({ type: 'FailHibernation', data: { code, reason: taken.message } });
      return;
    }
    // An outage of the store is no reason to lose the rig's programs, so this is tried again.
    if (taken instanceof Outage) throw taken;
    await live.rescuer.keepDraft('unsaved');
    await live.connection.held?.machine.flushDisk?.(live.ending);
    await this.salvage({ reason, lost_memory: `Its memory could not be saved. ${taken.message}`, work_saved: false });
  }

  /** Whether the rig's machine has left a disk. */
  async canSalvage(): Promise<boolean> {
    const { live, backend } = this.parts;
    const { spec, state } = live.rig;
    if (!spec.lasting || state === 'booting' || 'attach' in backend || !backend.salvage) return false;
    return (await backend.list()).includes(live.connection.machineId ?? '');
  }

  /** Ends the machine, and hibernates the rig with its disk alone. */
  async salvage(why: Omit<Hibernated, 'snapshot' | 'bytes'>): Promise<void> {
    const { live, backend, snapshots } = this.parts;
    await using held = snapshots.hold(newId('snap'));
    if (!('attach' in backend)) await backend.salvage?.(live.connection.machineId ?? '', held.id);
    await this.finish({ ...why, snapshot: held.id, bytes: await snapshots.bytesOf(held.id) });
  }

  /** For a rig that is hibernated: frees all that it had on the host, but the ports that wake it. */
  async settle(): Promise<void> {
    const { live, network, snapshots, claims } = this.parts;
    if (await live.connection.release()) await snapshots.sweep();
    await live.memory.release();
    if (!this.isSuspended) await Promise.all([network?.suspend(), claims.setLasting(live.rig.id, true)]);
    this.isSuspended = true;
  }

  /** Gives a hibernated rig a machine: its own, or that of a checkpoint. Tells whether it did, or the rig was awake. */
  wake(by: Author, rewound?: RecordWake['rewound']): Promise<boolean> {
    const { live, queue } = this.parts;
    return this.wakes(async () => {
      await queue.settled();
      if (live.rig.state !== 'hibernated') return false;
      try {
        await unlessAborted(this.parts.readmit(), live.ending);
        await queue.add(() => this.restore(by, rewound));
        return true;
      } catch (error) {
        requireLive(live.rig);
        if (!(error instanceof BootFailure || error instanceof RigyardError) || error instanceof Outage) throw error;
        const [code, said] =
          error instanceof BootFailure
            ? (['action_failed', error.consoleTail] as const)
            : [error.code, error.guestText];
        throw new RigyardError(
          code,
          `Rig ${live.rig.id} stays hibernated, and has lost nothing. ${error.message}`,
          said,
        );
      } finally {
        live.memory.endWake();
        this.parts.reconcile();
      }
    });
  }

  /** Resolves when no wake is under way. */
  wakesEnded(): Promise<void> {
    return this.wakes(() => {});
  }

  /** The machine starts before the event is stored, so a wake that fails loses nothing. */
  private async restore(by: Author, rewound: RecordWake['rewound']): Promise<void> {
    const { live, mailbox, backend } = this.parts;
    const snapshot = rewound?.snapshot ?? live.rig.hibernation?.snapshot ?? '';
    await live.connection.release();
    const machine = await restore({ backend, rig: live.rig, signal: live.ending }, { snapshot, wakes: true });
    this.isSuspended = false;
    const { id: machine_id, accelerator, lostPrograms } = machine;
    const data = { machine_id, accelerator, lost_programs: lostPrograms || undefined };
    await live.connection.takeUp(machine, () => mailbox.sendThroughOutage({ type: 'RecordWake', by, data, rewound }));
  }

  private async finish(data: Hibernated): Promise<void> {
    await this.parts.mailbox.sendThroughOutage({ type: 'FinishHibernation', data, stepId: newId('ckpt') });
  }
}
