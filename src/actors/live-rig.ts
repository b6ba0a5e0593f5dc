import { setMaxListeners } from 'node:events';
import { Guest } from '../plugin/guest.js';
import type { ConfiguredSurface } from '../plugin/surface.js';
import { unlessAborted } from '../protocol/abort.js';
import { messageOf } from '../protocol/errors.js';
import { isOver } from '../protocol/rig.js';
import type { Mailbox } from './mailbox.js';
import { goneError } from './permissions.js';
import { type Backend, BootFailure, type Clock, type Log, type Machine } from './ports.js';
import { isLive, type Rig } from './rig.js';

const RETRY_MS = 2000;

export interface RigServices {
  backend: Backend;
  surface: ConfiguredSurface;
  clock: Clock;
  log: Log;
  privateFolders: readonly string[];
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
    setMaxListeners(0, this.ending);
    mailbox.onChange(() => this.reconcile());
    this.reconcile();
  }

  get rig(): Rig {
    return this.mailbox.rig;
  }

  booted(signal: AbortSignal): Promise<Rig> {
    return this.until(({ state }) => state !== 'booting', signal);
  }

  async until(holds: (rig: Rig) => boolean, signal: AbortSignal): Promise<Rig> {
    while (!holds(this.rig)) {
      let stop = (): void => {};
      await unlessAborted(new Promise<void>((resolve) => (stop = this.mailbox.onChange(resolve))), signal).finally(() =>
        stop(),
      );
    }
    return this.rig;
  }

  /** Waits until the machine has caught up with the log: after a wake, until it runs. */
  async settled(): Promise<void> {
    await this.steps;
  }

  async guest(): Promise<Guest> {
    await this.settled();
    if (!this.machine || this.failure) throw goneError(await this.gone);
    return (this.agent ??= new Guest(this.machine.link, this.machine.replyTimeoutMs));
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
      await this.destroyMachine();
      await this.mailbox.send({ type: 'FinishClose' });
    } else if (this.failure) {
      this.failure.console_tail ??= await this.destroyMachine();
      await this.mailbox.send({
        type: 'Fail',
        data: { reason: this.failure.reason, console_tail: this.failure.console_tail },
      });
    } else {
      await (state === 'booting' ? this.boot() : this.follow()).catch((error: unknown) => this.fail(error));
    }
  }

  private async boot(): Promise<void> {
    const { backend, surface, log, privateFolders } = this.services;
    const { id, spec } = this.rig;
    const report = (stage: string): void => {
      this.mailbox
        .send({ type: 'ReachStage', stage })
        .catch((err: unknown) => log.error({ err, rig: id }, 'A stage was not recorded'));
    };
    const machineSpec = {
      image: surface.image,
      memoryBytes: spec.memory_bytes,
      cpus: surface.cpus,
      deadline: Date.parse(spec.expires_at),
    };
    const machine = this.attach(await backend.start(machineSpec, report, this.ending));
    const guest = new Guest(machine.link, machine.replyTimeoutMs);
    const notes = await surface.definition.furnish({
      guest,
      worktree: spec.worktree,
      privateFolders,
      report,
      signal: this.ending,
    });
    const { accelerator, image } = machine;
    await this.mailbox.send({ type: 'FinishBoot', data: { machine_id: machine.id, accelerator, image, notes } });
  }

  /** Adopts the machine if an earlier server started it, and freezes or thaws it to match the state. */
  private async follow(): Promise<void> {
    const machine = this.machine ?? this.attach(await this.services.backend.adopt(this.machineId ?? '', this.ending));
    const parked = this.rig.state === 'parked';
    if (parked === this.frozen) return;
    await unlessAborted(parked ? machine.freeze() : machine.thaw(), this.ending);
    this.frozen = parked;
  }

  private attach(machine: Machine): Machine {
    this.machine = machine;
    void machine.lost.then((reason) => this.fail(reason));
    return machine;
  }

  private fail(cause: unknown): void {
    if (this.failure || this.ending.aborted) return;
    this.failure = {
      reason: messageOf(cause),
      console_tail: cause instanceof BootFailure ? cause.consoleTail : undefined,
    };
    this.reconcile();
  }

  private get machineId(): string | undefined {
    return this.machine?.id ?? this.rig.machine?.machine_id;
  }

  private async destroyMachine(): Promise<string> {
    return this.machineId === undefined ? '' : this.services.backend.destroy(this.machineId);
  }

  private async retire(): Promise<void> {
    if (!this.finish) return;
    await this.services.retire();
    this.finish(this.rig);
    this.finish = undefined;
  }
}
