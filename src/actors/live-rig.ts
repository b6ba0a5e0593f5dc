import { setMaxListeners } from 'node:events';
import { Guest, guestError } from '../plugin/guest.js';
import { type ConfiguredSurface, type ImageRecipe, imageOf } from '../plugin/surface.js';
import { unlessAborted } from '../protocol/abort.js';
import { asRigyardError, messageOf } from '../protocol/errors.js';
import { isOver } from '../protocol/rig.js';
import { confirmOnHost } from './host-confirmation.js';
import type { Mailbox } from './mailbox.js';
import type { RigNetwork, Tenant } from './network.js';
import { troublesOf } from './notices.js';
import { goneError } from './permissions.js';
import {
  type Backend,
  BootFailure,
  type BootImage,
  type Clock,
  type DeviceBackend,
  type Log,
  type Machine,
  type ReportStage,
} from './ports.js';
import { Recorder } from './recorder.js';
import type { RecordingArchive } from './recording-archive.js';
import { isLive, type Rig } from './rig.js';

const RETRY_MS = 2000;

export interface RigServices {
  backend: Backend | DeviceBackend;
  surface: ConfiguredSurface;
  clock: Clock;
  log: Log;
  privateFolders: readonly string[];
  openNetwork(tenant: Omit<Tenant, 'reach' | 'credentials'>): RigNetwork;
  neighbour(): LiveRig | undefined;
  archive: RecordingArchive;
  /** Gives what the rig boots: that recipe, or the custom image that it was opened with. */
  imageFor(rig: Rig, recipe: ImageRecipe, report: ReportStage): Promise<BootImage>;
  /** Called once the rig's last event is stored. */
  retire(): Promise<void>;
}

/**
 * A rig's effects. After every change it takes one idempotent step that brings the machine in line with the log, so a
 * first boot and a recovery after a crash are the same code. Each step reports back as a command.
 */
export class LiveRig {
  readonly mailbox: Mailbox;
  readonly surface: ConfiguredSurface;
  readonly recorder: Recorder;
  /** A rig that is not enclosed has the host's own network. */
  readonly network: RigNetwork | undefined;
  /** Resolves when the machine is gone, the last event is stored and the rig's claim is free. */
  readonly gone: Promise<Rig>;
  /** The last request of whoever has control. Most requests leave no event. */
  holderSeenAt = 0;
  private readonly ender = new AbortController();
  /** Aborts, with a `rig_closed` error, once the rig is closing or has failed. */
  readonly ending: AbortSignal = this.ender.signal;
  private readonly services: RigServices;
  private steps: Promise<void> = Promise.resolve();
  private machine: Machine | undefined;
  private agent: Guest | undefined;
  private frozen = false;
  private failure: { reason: string; console_tail?: string } | undefined;
  private finish: ((rig: Rig) => void) | undefined;

  constructor(mailbox: Mailbox, services: RigServices) {
    this.mailbox = mailbox;
    this.services = services;
    this.surface = services.surface;
    this.gone = new Promise((resolve) => (this.finish = resolve));
    this.recorder = new Recorder(mailbox, { ...services, surface: this.surface.definition });
    setMaxListeners(0, this.ending);
    const wake = (): Promise<Guest> => mailbox.send({ type: 'Wake' }).then(() => this.guest());
    const neighbour = (): RigNetwork | undefined => this.neighbour?.network;
    const tenant = { mailbox, ending: this.ending, wake, neighbour, surface: this.surface.definition };
    if (this.rig.spec.enclosure !== 'none') this.network = services.openNetwork(tenant);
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

  booted(signal: AbortSignal): Promise<Rig> {
    return this.mailbox.until(({ state }) => state !== 'booting', signal);
  }

  /** Waits until the machine has caught up with the log: after a wake, until it runs. */
  async settled(): Promise<void> {
    await this.steps;
  }

  async guest(): Promise<Guest> {
    await this.settled();
    if (!this.agent || this.failure) throw goneError(await this.gone);
    if (!this.frozen) await this.network?.brief(this.agent);
    return this.agent;
  }

  private reconcile(): void {
    if (!isLive(this.rig.state) && !this.ending.aborted) this.ender.abort(goneError(this.rig));
    this.steps = this.steps
      .then(() => this.step())
      .catch((err: unknown) => {
        const { log, clock } = this.services;
        log.error({ err, rig: this.rig.id }, 'A step in the life of a rig failed, and will be tried again');
        clock.at(clock.now() + RETRY_MS, () => this.reconcile());
      });
  }

  private async step(): Promise<void> {
    const { state } = this.rig;
    if (isOver(state)) return this.retire();
    if (state === 'closing') {
      await this.recorder.catchUp();
      await this.destroyMachine();
      await this.mailbox.send({ type: 'FinishClose' });
    } else if (this.failure) {
      const tail = await this.destroyMachine();
      this.failure.console_tail ??= tail;
      await this.mailbox.send({
        type: 'Fail',
        data: { reason: this.failure.reason, console_tail: this.failure.console_tail },
      });
    } else {
      await (state === 'booting' ? this.boot() : this.follow()).catch((error: unknown) => this.fail(error));
    }
  }

  private async boot(): Promise<void> {
    const { surface, log, clock, privateFolders } = this.services;
    const { id, spec } = this.rig;
    const report = (stage: string): void => {
      this.mailbox
        .send({ type: 'ReachStage', stage })
        .catch((err: unknown) => log.error({ err, rig: id }, 'A stage was not recorded'));
    };
    if (spec.enclosure === 'none') await confirmOnHost(this.mailbox, clock, report, this.ending);
    const { machine, said } = await this.start(report);
    const { guest, notes } = await this.attach(machine);
    using watch = this.network?.watch();
    const furnishing = surface.definition.furnish?.({
      guest,
      engine: spec.engine,
      emulated: machine.accelerator === 'tcg',
      worktree: spec.worktree,
      repository: spec.repository,
      privateFolders,
      report,
      signal: this.ending,
    });
    notes.push(
      ...said,
      ...((await furnishing?.catch((error: unknown) => {
        const { message, guestText = '' } = asRigyardError(guestError(error));
        throw new BootFailure(
          [message, ...(watch ? troublesOf(watch, 'To allow it, add --allow') : [])].join('\n'),
          guestText,
        );
      })) ?? []),
    );
    const { accelerator, image } = machine;
    const device = machine.device && { name: machine.device.name, freezes: machine.device.freezes };
    const data = { machine_id: machine.id, accelerator, image, device, notes };
    await this.mailbox.send({ type: 'FinishBoot', data });
  }

  /** `said` is what its user should know of its image or device. */
  private async start(report: ReportStage): Promise<{ machine: Machine; said: string[] }> {
    const { backend, surface } = this.services;
    const { spec } = this.rig;
    const deadline = Date.parse(spec.expires_at);
    if ('attach' in backend) {
      if (!spec.device) throw new Error('The rig names no device.');
      const machine = await backend.attach(spec.device, deadline, report, this.ending);
      return { machine, said: machine.device?.notes ?? [] };
    }
    // The work goes on if this rig gives up: another may be waiting for it.
    const found = this.services.imageFor(this.rig, imageOf(surface, spec.engine), report);
    const image = await unlessAborted(found, this.ending);
    const machineSpec = { image, memoryBytes: spec.memory_bytes, cpus: surface.cpus, deadline };
    return { machine: await backend.start(machineSpec, report, this.ending), said: image.notes ?? [] };
  }

  /** Adopts the machine if an earlier server started it, and freezes or thaws it to match the state. */
  private async follow(): Promise<void> {
    const machine = this.machine ?? (await this.services.backend.adopt(this.machineId ?? '', this.ending));
    if (!this.machine) await this.attach(machine);
    const parked = this.rig.state === 'parked';
    if (parked === this.frozen) return;
    await unlessAborted(parked ? machine.freeze() : machine.thaw(), this.ending);
    this.frozen = parked;
  }

  private async attach(machine: Machine): Promise<{ guest: Guest; notes: string[] }> {
    this.machine = machine;
    void machine.lost.then((reason) => this.fail(reason));
    const guest = (this.agent = new Guest(machine.link, machine.replyTimeoutMs, machine.device));
    machine.onStream((service, stream) => (this.network ? this.network.accept(service, stream) : stream.close()));
    await this.recorder.attach(guest);
    return { guest, notes: (await this.network?.attach(guest)) ?? [] };
  }

  private fail(cause: unknown): void {
    if (this.failure || this.ending.aborted) return;
    this.failure = {
      reason: messageOf(cause),
      console_tail: cause instanceof BootFailure ? cause.consoleTail : asRigyardError(cause).guestText,
    };
    this.reconcile();
  }

  get machineId(): string | undefined {
    return this.machine?.id ?? this.rig.machine?.machine_id;
  }

  private async destroyMachine(): Promise<string> {
    this.recorder.end();
    const [tail] = await Promise.all([
      this.machineId === undefined ? '' : this.services.backend.destroy(this.machineId),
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
