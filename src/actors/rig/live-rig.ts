import { setMaxListeners } from 'node:events';
import { Outage } from '../../events/store/store.js';
import type { ActionContext } from '../../plugin/action.js';
import type { Guest } from '../../plugin/guest.js';
import type { ConfiguredSurface } from '../../plugin/surface.js';
import type { RescueAccess } from '../../plugin/work.js';
import { unlessAborted } from '../../protocol/abort.js';
import type { ActivitySign } from '../../protocol/activity.js';
import { asRigyardError, RigyardError } from '../../protocol/errors.js';
import type { Author, Principal } from '../../protocol/principal.js';
import { isOver } from '../../protocol/rig.js';
import { confirmOnHost } from '../access/host-confirmation.js';
import { goneError } from '../access/permissions.js';
import { type NetworkRig, networkRigOf } from '../egress/network-rig.js';
import type { RigNetwork } from '../egress/network.js';
import type { Clock } from '../host/clock.js';
import type { Log } from '../host/log.js';
import { BootFailure, type Machine, type Saved } from '../host/machine.js';
import { Recorder } from '../recording/recorder.js';
import type { RecordingArchive } from '../recording/recording-archive.js';
import { Rescuer, type RescueServices } from '../rescues/rescuer.js';
import type { RigCheckpoint } from '../snapshots/evolve.js';
import { type BootServices, cannotSave, obtainMachine, readinessOf, setUp } from './boot.js';
import { HeldMachine } from './held-machine.js';
import { MachineConnection } from './machine-connection.js';
import type { Mailbox } from './mailbox.js';
import { isLive, type Rig } from './rig.js';

const RETRY_MS = 2000;

export interface RigServices extends BootServices {
  clock: Clock;
  log: Log;
  openNetwork(rig: NetworkRig, neighbour: () => RigNetwork | undefined): RigNetwork;
  neighbour(): LiveRig | undefined;
  archive: RecordingArchive;
  rescue: RescueServices & {
    accessOf(caller: Principal, rig: Rig): RescueAccess;
    /** What a new rig's opener should know of the work that earlier ones left. */
    notesFor(rig: Rig): Promise<string[]>;
  };
  /** Called once the rig's last event is stored. */
  retire(): Promise<void>;
}

/**
 * A rig's effects. After every change it takes one idempotent step that brings the machine in line with the log, so a
 * first boot and a recovery after a crash are the same code. Each step reports back as a command.
 */
export class LiveRig {
  readonly surface: ConfiguredSurface;
  readonly recorder: Recorder;
  readonly rescuer: Rescuer;
  readonly connection: MachineConnection;
  /** A rig that is not enclosed has the host's own network. */
  readonly network: RigNetwork | undefined;
  /** Resolves when the machine is gone, the last event is stored and the rig's claim is free. */
  readonly gone: Promise<Rig>;
  /** The time of the last request by the person in control. Most requests leave no event. */
  holderSeenAt = 0;
  private readonly ender = new AbortController();
  /** Aborts, with a `rig_closed` error, once the rig is closing or has failed. */
  readonly ending: AbortSignal = this.ender.signal;
  private steps: Promise<void> = Promise.resolve();
  /** The next server has taken the rig over, though this process may run on for a while. */
  private left = false;
  /** Work on the machine itself is under way. */
  private isPaused = false;
  private failure: { reason: string; console_tail?: string } | undefined;
  /** What last held up a step. */
  private outage: Outage | undefined;
  private finish: ((rig: Rig) => void) | undefined;

  constructor(
    readonly mailbox: Mailbox,
    private readonly services: RigServices,
  ) {
    this.surface = services.surface;
    this.gone = new Promise((resolve) => (this.finish = resolve));
    this.recorder = new Recorder(mailbox, { ...services, surface: this.surface.definition });
    const { clock, log, rescue } = services;
    this.rescuer = new Rescuer(mailbox, this.surface.definition.work, { ...rescue, clock, log });
    this.rescuer.watch(() =>
      this.rig.state === 'ready' && !this.held?.frozen && !this.isPaused ? this.agent : undefined,
    );
    setMaxListeners(0, this.ending);
    const wake = (): Promise<Guest> => mailbox.send({ type: 'Wake' }).then(() => this.guest());
    const { ending } = this;
    const networkRig = networkRigOf(mailbox, { ending, wake, surface: this.surface.definition });
    if (this.rig.spec.enclosure !== 'none')
      this.network = services.openNetwork(networkRig, () => this.neighbour?.network);
    this.connection = new MachineConnection({
      ...services,
      mailbox,
      ending,
      recorder: this.recorder,
      network: this.network,
      fail: (cause) => this.fail(cause),
      betweenSteps: (work) =>
        this.betweenSteps((held) => (this.failure ? Promise.reject(goneError(this.rig)) : work(held))),
    });
    mailbox.onChange(() => this.reconcile());
    this.reconcile();
  }

  get rig(): Rig {
    return this.mailbox.rig;
  }

  get privateFolders(): readonly string[] {
    return this.services.privateFolders;
  }

  get neighbour(): LiveRig | undefined {
    return this.services.neighbour();
  }

  private get held(): HeldMachine | undefined {
    return this.connection.held;
  }

  private get machine(): Machine | undefined {
    return this.held?.machine;
  }

  private get agent(): Guest | undefined {
    return this.held?.guest;
  }

  get stall(): AbortSignal | undefined {
    return this.machine?.stall?.();
  }

  booted(signal: AbortSignal): Promise<Rig> {
    return this.mailbox.until(({ state }) => state !== 'booting', signal);
  }

  /** Waits until the machine has caught up with the log: after a wake, until it runs. */
  async settled(): Promise<void> {
    await this.steps;
  }

  async guest(): Promise<Guest> {
    await this.settled();
    if (this.outage && !this.agent && !this.ending.aborted) throw this.outage;
    if (!this.agent || this.failure) throw goneError(await this.gone);
    this.stall?.throwIfAborted();
    if (!this.held?.frozen) await this.network?.brief(this.agent);
    return this.agent;
  }

  /** A machine that is being adopted is waited for, as long as the signal allows. */
  async probeWork(signal: AbortSignal): Promise<ActivitySign | null> {
    if (!this.machine) await unlessAborted(this.steps, signal).catch(() => {});
    if (!this.machine) return signal.aborted ? 'processor' : null;
    return (await this.machine.probeWork?.(signal)) ?? null;
  }

  async save(snapshot: string, roomBytes: number, signal: AbortSignal): Promise<Saved> {
    const pausing = <T>(work: () => Promise<T>): Promise<T> =>
      this.betweenSteps((held) => {
        this.rescuer.interrupt();
        held.frozen = false;
        return work();
      });
    return this.machine?.save?.({ snapshot, roomBytes, signal, pausing }) ?? Promise.reject(cannotSave(this.rig.spec));
  }

  rescuesOf(caller: Principal): ActionContext['rescues'] {
    return {
      ...this.services.rescue.accessOf(caller, this.rig),
      keep: async (reason, signal) => (this.agent ? this.rescuer.keepReplaced(reason, this.agent, signal) : ''),
    };
  }

  /** Saves its work, for a machine that is about to end. It never rejects. */
  async saveBeforeLoss(): Promise<void> {
    await this.rescuer.saveLast(() => this.connection.wakeForRescue(this.services.clock.now()));
  }

  /** Returns a sentence on how to get the work that the rewind replaced. It is empty if there was none. */
  rewind(by: Author, checkpoint: RigCheckpoint, signal: AbortSignal): Promise<string> {
    return this.betweenSteps(({ machine, guest }) =>
      this.rescuer.keepReplaced('rewound', guest, signal, () =>
        this.connection.replace(machine, by, checkpoint, signal),
      ),
    );
  }

  /** Lets go of the machine, which the next server adopts. Nothing here touches it again. */
  leave(): void {
    this.left = true;
    this.mailbox.stop();
    this.recorder.end();
    this.rescuer.stop();
    this.machine?.disconnect?.();
    this.ender.abort(new RigyardError('unavailable', 'The server was reloaded.'));
  }

  /** Runs work on the machine itself, such as a save, between two steps. Actions that start meanwhile wait for it. */
  private betweenSteps<T>(work: (held: HeldMachine) => Promise<T>): Promise<T> {
    const done = this.steps.then(() => {
      if (!this.held || this.ending.aborted) throw goneError(this.rig);
      this.isPaused = true;
      return work(this.held).finally(() => (this.isPaused = false));
    });
    this.steps = Promise.allSettled([done]).then(() => {});
    this.reconcile();
    return done;
  }

  private reconcile(): void {
    if ((this.mailbox.lost || !isLive(this.rig.state)) && !this.ending.aborted) this.ender.abort(goneError(this.rig));
    this.steps = this.steps
      .then(() => this.step())
      .catch((err: unknown) => {
        const { log, clock } = this.services;
        log.error({ err, rig: this.rig.id }, 'A step in the life of a rig failed, and will be tried again');
        clock.after(RETRY_MS, () => this.reconcile());
      });
  }

  private async step(): Promise<void> {
    if (this.left) return;
    const { state } = this.rig;
    // The host that has taken it over records its end.
    if (this.mailbox.lost) await this.saveBeforeLoss().then(() => this.destroyMachine());
    if (isOver(state)) return this.retire();
    if (this.mailbox.lost) return;
    if (state === 'closing') {
      await Promise.all([this.saveBeforeLoss(), this.stall?.aborted || this.recorder.catchUp()]);
      // On a full disk, only the machine's end makes room for more events.
      await this.destroyMachine();
      await this.rescuer.finish('closed');
      await this.mailbox.sendThroughOutage({ type: 'FinishClose' });
    } else if (this.failure) {
      if (this.held) await this.saveBeforeLoss();
      const tail = await this.destroyMachine();
      await this.rescuer.finish('crashed');
      this.failure.console_tail ??= tail;
      await this.mailbox.sendThroughOutage({
        type: 'Fail',
        data: { reason: this.failure.reason, console_tail: this.failure.console_tail },
      });
    } else {
      await (state === 'booting' ? this.boot() : this.follow()).catch((error: unknown) => {
        // An outage is no reason to lose a machine that has work in it.
        if (state !== 'booting' && error instanceof Outage) throw (this.outage = error);
        this.fail(error);
      });
    }
  }

  private async boot(): Promise<void> {
    const { log, clock } = this.services;
    const { id, spec } = this.rig;
    const report = (stage: string): void => {
      this.mailbox
        .send({ type: 'ReachStage', stage })
        .catch((err: unknown) => log.error({ err, rig: id }, 'A stage was not recorded'));
    };
    if (spec.enclosure === 'none') await confirmOnHost(this.mailbox, clock, report, this.ending);
    const boot = { ...this.services, rig: this.rig, report, signal: this.ending };
    const { machine, said } = await obtainMachine(boot);
    const { guest, notes } = await this.connection.attach(machine);
    notes.push(...said, ...(await setUp(boot, machine, guest, this.network)));
    if (spec.origin?.starting_point && !spec.origin.held_project)
      await this.rescuer.dismissInherited(guest, this.ending);
    notes.push(...(await this.services.rescue.notesFor(this.rig)));
    await this.mailbox.sendThroughOutage({ type: 'FinishBoot', data: readinessOf(machine, notes) });
  }

  /** Adopts the machine if an earlier server started it, and freezes or thaws it to match the state. */
  private async follow(): Promise<void> {
    await this.connection.adopt();
    await this.held?.keepUntil(Date.parse(this.rig.spec.expires_at));
    const parked = this.rig.state === 'parked';
    if (parked) this.rescuer.interrupt();
    await this.held?.setFrozen(parked, this.ending);
  }

  private fail(cause: unknown): void {
    if (this.failure || this.ending.aborted) return;
    this.failure = {
      reason: asRigyardError(cause).message,
      console_tail: cause instanceof BootFailure ? cause.consoleTail : asRigyardError(cause).guestText,
    };
    this.reconcile();
  }

  private async destroyMachine(): Promise<string> {
    if (this.left) return '';
    this.recorder.end();
    this.rescuer.stop();
    const { machineId } = this.connection;
    const [tail] = await Promise.all([
      machineId === undefined ? '' : this.services.backend.destroy(machineId),
      this.network?.stop(),
      this.recorder.store(),
    ]);
    return tail;
  }

  private async retire(): Promise<void> {
    if (!this.finish) return;
    await this.services.retire();
    this.finish(this.rig);
    this.finish = undefined;
  }
}
