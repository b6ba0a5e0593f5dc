import type { Guest } from '../../plugin/guest.js';
import { errnoOf } from '../../protocol/errors.js';
import { LINK_DOWN } from '../../protocol/link.js';
import type { Author } from '../../protocol/principal.js';
import type { RigNetwork } from '../egress/network.js';
import type { Machine } from '../host/machine.js';
import type { Recorder } from '../recording/recorder.js';
import type { RigCheckpoint } from '../snapshots/evolve.js';
import { type BootServices, restartSurface, restore } from './boot.js';
import { HeldMachine } from './held-machine.js';
import type { Mailbox } from './mailbox.js';

export interface ConnectionParts extends Pick<BootServices, 'backend' | 'surface' | 'privateFolders'> {
  mailbox: Mailbox;
  recorder: Recorder;
  network: RigNetwork | undefined;
  ending: AbortSignal;
  /** Marks the rig as failed. */
  fail(this: void, cause: unknown): void;
  /** Runs work on the machine between the rig's steps. It rejects if the rig is ending or has failed. */
  betweenSteps<T>(this: void, work: (held: HeldMachine) => Promise<T>): Promise<T>;
}

/** Connects a rig to its machine: after a boot, after a restart of the server, after a rewind, and when the link breaks. */
export class MachineConnection {
  held: HeldMachine | undefined;
  private isAttached = false;
  /** For each link that the rig has had: resolves once that has broken, with whether the machine was reached again. */
  private readonly reconnections = new WeakMap<Guest, Promise<boolean>>();

  constructor(private readonly parts: ConnectionParts) {}

  get machineId(): string | undefined {
    return this.held?.machine.id ?? this.parts.mailbox.rig.machine?.machine_id;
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

  /** Returns the guest, running. An earlier server may have begun the close, so the machine may have to be adopted. */
  async wakeForRescue(now: number): Promise<Guest> {
    this.held ??= new HeldMachine(await this.parts.backend.adopt(this.machineId ?? '', new AbortController().signal));
    return this.held.wakeForRescue(now);
  }

  /** The old machine ends only once the new one runs and is in the log, so a rewind that fails loses nothing. */
  async replace(old: Machine, by: Author, checkpoint: RigCheckpoint, signal: AbortSignal): Promise<Guest | undefined> {
    const { backend, mailbox, recorder, fail } = this.parts;
    const { checkpoint_id, name, snapshot } = checkpoint;
    await recorder.catchUp();
    const machine = await restore({ backend, rig: mailbox.rig, signal }, { snapshot, successorOf: old.id });
    try {
      const data = { checkpoint_id, name, snapshot, machine_id: machine.id };
      await mailbox.sendThroughOutage({ type: 'RecordRewind', by, data });
    } catch (error) {
      await backend.destroy(machine.id);
      throw error;
    }
    await Promise.all([this.attach(machine).catch(fail), backend.destroy(old.id)]);
    return this.held?.guest;
  }

  /** A broken link or a killed agent is no reason to lose a machine that has work in it. */
  private async reconnect(lost: Machine, reason: string): Promise<boolean> {
    const { mailbox, ending, fail, betweenSteps } = this.parts;
    if (this.held?.machine !== lost) return false;
    if (!lost.reconnect || mailbox.rig.state === 'booting') {
      fail(reason);
      return false;
    }
    return betweenSteps(async (current) => {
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
    const { mailbox, ending } = this.parts;
    const { lostPrograms = false } = machine;
    await mailbox.sendThroughOutage({ type: 'RecordReconnection', lostPrograms });
    if (lostPrograms)
      await restartSurface({ ...this.parts, rig: mailbox.rig, report: () => {}, signal: ending }, machine, guest);
  }
}
