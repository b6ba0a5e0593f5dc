import type { RigEventData } from '../../events/streams.js';
import type { Guest } from '../../plugin/guest.js';
import { errnoOf } from '../../protocol/errors.js';
import { LINK_DOWN } from '../../protocol/link.js';
import type { Author } from '../../protocol/principal.js';
import type { RigNetwork } from '../egress/network.js';
import type { Machine } from '../host/machine.js';
import type { Recorder } from '../recording/recorder.js';
import { type BootServices, restartSurface, restore } from './boot.js';
import { HeldMachine } from './held-machine.js';
import type { Mailbox } from './mailbox.js';

/** A machine that is restored only to rescue its work ends by itself after this long. */
const RESCUE_BOOT_MS = 15 * 60_000;

export type RewindTarget = Omit<RigEventData<'RigRewound'>, 'machine_id'>;

export interface ConnectionParts extends Pick<BootServices, 'backend' | 'surface' | 'privateFolders'> {
  mailbox: Mailbox;
  recorder: Recorder;
  network: RigNetwork | undefined;
  ending: AbortSignal;
  /** Marks the rig as failed. */
  fail(this: void, cause: unknown): void;
  /** Runs work on the machine in the rig's queue. It rejects if the rig is ending or has failed. */
  onMachine<T>(this: void, work: (held: HeldMachine) => Promise<T>): Promise<T>;
}

/** Connects a rig to its machine: after a boot, after a restart of the server, after a rewind or a wake, and when the link breaks. */
export class MachineConnection {
  held: HeldMachine | undefined;
  private isAttached = false;
  /** A machine that may have to be ended although it is not attached, such as one that an earlier server left. */
  private unattached: string | undefined;
  /** For each link that the rig has had: resolves once that has broken, with whether the machine was reached again. */
  private readonly reconnections = new WeakMap<Guest, Promise<boolean>>();

  constructor(private readonly parts: ConnectionParts) {
    this.unattached = this.machineId;
  }

  get machineId(): string | undefined {
    const { machine, hibernation } = this.parts.mailbox.rig;
    return this.held?.machine.id ?? (hibernation ? undefined : machine?.machine_id);
  }

  /** Whether the rig has another machine or link by now. */
  hasLeft(guest: Guest): boolean {
    return guest !== this.held?.guest;
  }

  /** If the error says that the guest's link broke, waits to see whether the rig gets a new link to the same machine. */
  async reconnectsAfter(error: unknown, guest: Guest | undefined): Promise<boolean> {
    return errnoOf(error) === LINK_DOWN && guest !== undefined && (await this.reconnections.get(guest)) === true;
  }

  /** `notes` are what the rig's user should know of its network. */
  async attach(machine: Machine): Promise<{ guest: Guest; notes: string[] }> {
    const { recorder, network } = this.parts;
    const { guest } = (this.held = new HeldMachine(machine));
    const reconnection = machine.lost.then((reason) => this.reconnect(machine, reason));
    this.reconnections.set(guest, reconnection);
    machine.onStream((service, stream) => (network ? network.accept(service, stream) : stream.close()));
    await recorder.attach(guest);
    const notes = (await network?.attach(guest)) ?? [];
    this.isAttached = true;
    return { guest, notes };
  }

  /** Attaches the machine that an earlier server started, unless the rig has one attached. */
  async adopt(): Promise<void> {
    if (this.isAttached) return;
    const { backend, ending } = this.parts;
    const machine = this.held?.machine ?? (await backend.adopt(this.machineId ?? '', ending));
    const { guest } = await this.attach(machine);
    if (machine.lostPrograms) await this.recordReconnection(machine, guest);
  }

  /** Returns the guest of the attached machine, running. */
  async wake(signal: AbortSignal): Promise<Guest> {
    if (!this.held) throw new Error('The rig has no machine.');
    await this.held.setFrozen(false, signal);
    return this.held.guest;
  }

  /** Returns the guest, running. An earlier server may have begun the close, or the rig may have been hibernated. */
  async wakeForRescue(now: number): Promise<Guest> {
    const { backend, mailbox } = this.parts;
    const { rig } = mailbox;
    const { signal } = new AbortController();
    if (rig.hibernation) await this.release();
    const obtain = (): Promise<Machine> =>
      rig.hibernation
        ? restore(
            { backend, rig, signal },
            { snapshot: rig.hibernation.snapshot, deadline: now + RESCUE_BOOT_MS, wakes: true },
          )
        : backend.adopt(this.machineId ?? '', signal);
    this.held ??= new HeldMachine(await obtain());
    return this.held.wakeForRescue(now);
  }

  /** The old machine ends only once the new one runs and is in the log, so a rewind that fails loses nothing. */
  async replace(old: Machine, by: Author, to: RewindTarget, signal: AbortSignal): Promise<Guest | undefined> {
    const { backend, mailbox, recorder } = this.parts;
    await recorder.catchUp();
    const machine = await restore(
      { backend, rig: mailbox.rig, signal },
      { snapshot: to.snapshot, successorOf: old.id },
    );
    const data = { ...to, machine_id: machine.id };
    await this.takeUp(machine, () => mailbox.sendThroughOutage({ type: 'RecordRewind', by, data }), old);
    return this.held?.guest;
  }

  /** Attaches a restored machine once `record` has put it in the log. If that fails, the machine ends. */
  async takeUp(machine: Machine, record: () => Promise<unknown>, old?: Machine): Promise<void> {
    const { backend, fail } = this.parts;
    await record().catch(async (error: unknown) => {
      await backend.destroy(machine.id);
      throw error;
    });
    const attaching = this.attach(machine).then(({ guest }) => this.restartLostPrograms(machine, guest));
    await Promise.all([attaching.catch(fail), old && backend.destroy(old.id)]);
  }

  /** Ends the machine of a rig that has hibernated. Tells whether there was one. */
  async release(): Promise<boolean> {
    const id = this.held?.machine.id ?? this.unattached;
    if (id === undefined) return false;
    this.unattached = id;
    this.held = undefined;
    this.isAttached = false;
    await Promise.all([this.parts.recorder.detach(), this.parts.backend.destroy(id)]);
    this.unattached = undefined;
    return true;
  }

  /** A broken link or a killed agent is no reason to lose a machine that has work in it. */
  private async reconnect(lost: Machine, reason: string): Promise<boolean> {
    const { mailbox, ending, fail, onMachine } = this.parts;
    if (this.held?.machine !== lost) return false;
    if (!lost.reconnect || mailbox.rig.state === 'booting') {
      fail(reason);
      return false;
    }
    return onMachine(async (current) => {
      // A rewind may have replaced the machine meanwhile.
      if (current.machine !== lost) return false;
      const machine = await lost.reconnect?.(ending).catch(() => fail(reason));
      if (!machine) return false;
      try {
        await this.recordReconnection(machine, (await this.attach(machine)).guest);
      } catch (error) {
        // If the new link has broken too, its own reconnection comes next.
        if (errnoOf(error) !== LINK_DOWN) fail(error);
      }
      return true;
    }).catch(() => false);
  }

  private async recordReconnection(machine: Machine, guest: Guest): Promise<void> {
    const { lostPrograms = false } = machine;
    await this.parts.mailbox.sendThroughOutage({ type: 'RecordReconnection', lostPrograms });
    await this.restartLostPrograms(machine, guest);
  }

  private async restartLostPrograms(machine: Machine, guest: Guest): Promise<void> {
    const { mailbox, ending } = this.parts;
    if (machine.lostPrograms)
      await restartSurface({ ...this.parts, rig: mailbox.rig, report: () => {}, signal: ending }, machine, guest);
  }
}
