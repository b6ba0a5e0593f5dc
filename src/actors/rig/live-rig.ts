import pLimit from 'p-limit';
import { Outage } from '../../events/store/store.js';
import type { ActionContext } from '../../plugin/action.js';
import type { Guest } from '../../plugin/guest.js';
import type { ConfiguredSurface } from '../../plugin/surface.js';
import type { RescueAccess } from '../../plugin/work.js';
import { unlessAborted } from '../../protocol/abort.js';
import type { ActivitySign } from '../../protocol/activity.js';
import { asRigyardError, RigyardError } from '../../protocol/errors.js';
import { type Author, type Principal, SYSTEM } from '../../protocol/principal.js';
import { isOver } from '../../protocol/rig.js';
import { confirmOnHost } from '../access/host-confirmation.js';
import { goneError } from '../access/permissions.js';
import { ReservedMemory } from '../capacity/reserved-memory.js';
import type { Claims } from '../cluster/claims.js';
import { expireRules } from '../egress/expire-rules.js';
import { type NetworkRig, networkRigOf } from '../egress/network-rig.js';
import type { RigNetwork } from '../egress/network.js';
import type { Clock } from '../host/clock.js';
import type { Log } from '../host/log.js';
import { BootFailure, type Machine, type Saved } from '../host/machine.js';
import { HibernationError } from '../lasting/hibernation-error.js';
import { Hibernation } from '../lasting/hibernation.js';
import { Recorder } from '../recording/recorder.js';
import type { RecordingArchive } from '../recording/recording-archive.js';
import { Rescuer, type RescueServices } from '../rescues/rescuer.js';
import type { Savable, SnapshotTaker } from '../snapshots/snapshot-taker.js';
import { StepTaker } from '../snapshots/step-taker.js';
import { type BootServices, obtainMachine, readinessOf, setUp } from './boot.js';
import type { RigCommand } from './commands.js';
import { EffectQueue } from './effect-queue.js';
import { EndSignals } from './end-signals.js';
import type { HeldMachine } from './held-machine.js';
import { MachineConnection, type RewindTarget } from './machine-connection.js';
import type { Mailbox } from './mailbox.js';
import type { Rig } from './rig.js';
import { saveMachine } from './save-machine.js';
import { MustWake } from './waking.js';

const RETRY_MS = 2000;

export interface RigServices extends BootServices {
  clock: Clock;
  log: Log;
  openNetwork(rig: NetworkRig, neighbour: () => RigNetwork | undefined): RigNetwork;
  neighbour(): LiveRig | undefined;
  archive: RecordingArchive;
  claims: Claims;
  snapshots: SnapshotTaker;
  stepsEnabled: boolean;
  /** Reserves the memory of a hibernated rig. */
  readmit(): Promise<void>;
  rescue: RescueServices & {
    accessOf(caller: Principal, rig: Rig): RescueAccess;
    /** What a new rig's opener should know of the work that earlier ones left. */
    notesFor(rig: Rig): Promise<string[]>;
  };
  /** Called once the rig's last event is stored, or it has moved to another host. */
  retire(isOver: boolean): Promise<void>;
}

/**
 * A rig's effects. After every change it runs one idempotent effect that brings the machine in line with the log, so a
 * first boot and a recovery after a crash are the same code. Each effect reports back as a command.
 */
export class LiveRig {
  readonly surface: ConfiguredSurface;
  readonly recorder: Recorder;
  readonly rescuer: Rescuer;
  readonly connection: MachineConnection;
  readonly memory: ReservedMemory;
  readonly hibernation: Hibernation;
  readonly stepTaker: StepTaker;
  /** A rig that is not enclosed has the host's own network. */
  readonly network: RigNetwork | undefined;
  /** Resolves when the machine is gone, the last event is stored and the rig's claim is free. */
  readonly gone: Promise<Rig>;
  /** The time of the last request by the person in control. Most requests leave no event. */
  holderSeenAt = 0;
  private readonly signals: EndSignals;
  /** Aborts, with a `rig_closed` error, once the rig is closing or has failed. */
  readonly ending: AbortSignal;
  private readonly queue = new EffectQueue();
  private readonly saves = pLimit(1);
  /** The next server has taken the rig over, though this process may run on for a while. */
  private left = false;
  /** Work on the machine itself is under way. */
  private isPaused = false;
  private failure: { reason: string; console_tail?: string } | undefined;
  /** What last held up an effect. */
  private outage: Outage | undefined;
  private finish: ((rig: Rig) => void) | undefined;

  constructor(
    readonly mailbox: Mailbox,
    private readonly services: RigServices,
  ) {
    this.surface = services.surface;
    this.signals = new EndSignals(this.rig);
    this.ending = this.signals.ending;
    this.memory = new ReservedMemory(mailbox, services.claims);
    this.gone = new Promise((resolve) => (this.finish = resolve));
    this.recorder = new Recorder(mailbox, { ...services, surface: this.surface.definition });
    const { clock, log, rescue } = services;
    this.rescuer = new Rescuer(mailbox, this.surface.definition.work, { ...rescue, clock, log });
    this.rescuer.watch(() =>
      this.rig.state === 'ready' && !this.held?.frozen && !this.isPaused ? this.agent : undefined,
    );
    const wake = (): Promise<Guest> => this.sendAwake({ type: 'Wake' }, SYSTEM, this.ending).then(() => this.guest());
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
      onMachine: (work) => this.onMachine((held) => (this.failure ? Promise.reject(goneError(this.rig)) : work(held))),
    });
    const reconcile = (): void => this.reconcile();
    this.hibernation = new Hibernation({
      ...services,
      live: this,
      mailbox,
      queue: this.queue,
      network: this.network,
      reconcile,
    });
    mailbox.onChange(reconcile);
    expireRules(mailbox, clock, ending);
    this.stepTaker = new StepTaker(this, services);
    reconcile();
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

  /** Aborts when the rig ends, or gives up its present machine to hibernate. */
  get interruption(): AbortSignal {
    return this.signals.interruption;
  }

  get stall(): AbortSignal | undefined {
    return this.machine?.stall?.();
  }

  booted(signal: AbortSignal): Promise<Rig> {
    return this.mailbox.until(({ state }) => state !== 'booting', signal);
  }

  /** Waits until the machine has caught up with the log: after a wake, until it runs. */
  settled(): Promise<void> {
    return this.queue.settled();
  }

  /** Waits until a lasting rig has its machine again, or has given it up. */
  recovered(): Promise<void> {
    return this.queue.settledWhile(() => this.rig.spec.lasting === true && (!this.held || this.failure !== undefined));
  }

  /** Sends a command that uses the rig. If its decider accepts it, a hibernated rig is woken first. */
  async sendAwake(command: RigCommand, by: Author, signal: AbortSignal): Promise<Rig> {
    for (;;) {
      if (this.rig.spec.lasting) await unlessAborted(this.recovered(), signal);
      try {
        return await this.mailbox.send(command);
      } catch (error) {
        if (!(error instanceof MustWake)) throw error;
        if (error.isHibernated) await unlessAborted(this.hibernation.wake(by), signal);
        else await this.mailbox.until(({ state }) => state !== 'hibernating', signal);
      }
    }
  }

  /** It takes a turn among the effects, so that the loss of the machine is handled wholly before it or wholly after. */
  async makeLasting(caller: Principal, forMs: number): Promise<void> {
    await this.queue.add(() => {
      if (this.failure && !this.rig.spec.lasting) throw goneError(this.rig);
      return this.mailbox.send({ type: 'MakeLasting', caller, forMs });
    });
  }

  async guest(): Promise<Guest> {
    await this.settled();
    if (this.outage && !this.agent && !this.ending.aborted) throw this.outage;
    if (!this.agent || this.failure) throw await this.lossError();
    this.stall?.throwIfAborted();
    if (!this.held?.frozen) await this.network?.brief(this.agent);
    return this.agent;
  }

  /** Why the rig has no machine, once that is known. */
  async lossError(): Promise<RigyardError> {
    await this.recovered();
    return this.rig.spec.lasting && !this.ending.aborted ? new HibernationError(this.rig) : goneError(await this.gone);
  }

  /** A machine that is being adopted is waited for, as long as the signal allows. */
  async probeWork(signal: AbortSignal): Promise<ActivitySign | null> {
    if (!this.machine) await unlessAborted(this.settled(), signal).catch(() => {});
    if (!this.machine) return signal.aborted ? 'processor' : null;
    return (await this.machine.probeWork?.(signal)) ?? null;
  }

  async flushDisk(signal: AbortSignal): Promise<void> {
    if (!this.held?.frozen) await this.machine?.flushDisk?.(signal);
  }

  save(order: Parameters<Savable['save']>[0]): Promise<Saved> {
    const { mailbox, rescuer } = this;
    const onMachine = this.onMachine.bind(this);
    return this.saves(() =>
      saveMachine(order, { mailbox, held: this.held, onMachine, beforePause: () => rescuer.interrupt() }),
    );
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
  async rewind(by: Author, to: RewindTarget, signal: AbortSignal): Promise<string> {
    // Its own machine may be past booting, so a hibernated rig wakes straight into the checkpoint.
    if (this.rig.hibernation && (await this.hibernation.wake(by, to))) return this.rescuer.keepDraft('rewound');
    return this.onMachine(({ machine, guest }) =>
      this.rescuer.keepReplaced('rewound', guest, signal, () => this.connection.replace(machine, by, to, signal)),
    );
  }

  /** Lets go of the machine, which the next server adopts. Nothing here touches it again. */
  leave(): void {
    this.left = true;
    this.mailbox.stop();
    this.recorder.end();
    this.rescuer.stop();
    this.machine?.disconnect?.();
    this.signals.end(new RigyardError('unavailable', 'The server was reloaded.'));
  }

  /** Runs work on the machine itself, such as the pause of a save. Actions that start meanwhile wait for it. */
  private onMachine<T>(work: (held: HeldMachine) => Promise<T>, signal?: AbortSignal): Promise<T> {
    const done = this.queue.add(() => {
      if (this.ending.aborted) throw goneError(this.rig);
      if (!this.held || this.rig.hibernation)
        throw this.rig.spec.lasting ? new HibernationError(this.rig) : goneError(this.rig);
      this.isPaused = true;
      return work(this.held).finally(() => (this.isPaused = false));
    }, signal);
    this.reconcile();
    return done;
  }

  private reconcile(): void {
    this.signals.follow(this.rig, this.mailbox.lost);
    this.queue
      .add(() => this.catchUp())
      .catch((err: unknown) => {
        const { log, clock } = this.services;
        log.error({ err, rig: this.rig.id }, 'An effect in the life of a rig failed, and will be tried again');
        clock.after(RETRY_MS, () => this.reconcile());
      });
  }

  private async catchUp(): Promise<void> {
    if (this.left) return;
    const { state } = this.rig;
    if (this.mailbox.lost && state === 'hibernated') return this.destroyMachine().then(() => this.retire());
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
    } else if (state === 'hibernated') {
      this.failure = undefined;
      await this.hibernation.settle();
    } else if (this.failure && (await this.hibernation.canSalvage())) {
      const { reason: lost_memory, console_tail } = this.failure;
      await this.hibernation.salvage({ reason: 'crashed', lost_memory, console_tail, work_saved: false });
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

  /** Adopts the machine if an earlier server started it, and freezes, thaws or saves it to match the state. */
  private async follow(): Promise<void> {
    await this.connection.adopt();
    await this.held?.keepUntil(Date.parse(this.rig.spec.expires_at));
    if (this.rig.spec.lasting && this.machine) await this.hibernation.makeDurable(this.machine);
    if (this.rig.state === 'hibernating') return this.hibernation.save();
    const parked = this.rig.state === 'parked';
    if (parked) this.rescuer.interrupt();
    await this.held?.setFrozen(parked, this.ending);
    this.stepTaker.review();
  }

  private fail(cause: unknown): void {
    if (this.failure || this.ending.aborted || this.rig.hibernation) return;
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
    await this.services.retire(isOver(this.rig.state));
    this.memory.noteReleased();
    this.finish(this.rig);
    this.finish = undefined;
  }
}
