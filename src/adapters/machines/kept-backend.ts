import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import {
  type Availability,
  type Backend,
  BootFailure,
  type Machine,
  type MachineSpec,
  type ReportStage,
  type Usage,
} from '../../actors/ports.js';
import { Guest } from '../../plugin/guest.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import { messageOf } from '../../protocol/errors.js';
import type { Link } from '../../protocol/link.js';
import type { Enclosure } from '../../protocol/rig.js';
import { formatDuration } from '../../protocol/units.js';
import type { HostProcess } from '../host/process-table.js';
import { type Accept, MAX_STREAMS } from '../link/mux.js';
import { BOOT_ATTEMPTS, isBootCrash } from './boot-crash.js';
import { shakeHands } from './handshake.js';
import { Keeper } from './keeper.js';
import { usageUnder } from './usage.js';

/** What a later server needs to know in order to adopt a machine. */
const machineRecord = z.object({
  accelerator: z.string().nullable(),
  image: z.string().nullable(),
  env: z.record(z.string(), z.string()),
  workdir: z.string(),
});
type MachineRecord = z.infer<typeof machineRecord>;
const RECORD = 'machine.json';

/** A machine whose image and template are built, ready to be launched. */
export interface Prepared {
  accelerator: string | null;
  image: string | null;
  /** For a machine that boots from its kernel: how long that may take. */
  coldBootMs?: number;
  /** For a machine whose commands do not start with the image's variables and folder. */
  surroundings?(keeper: Keeper): Pick<MachineRecord, 'env' | 'workdir'>;
  /** Resolves once the guest runs, though its agent may not answer yet. */
  launch(keeper: Keeper, deadline: number, signal: AbortSignal): Promise<void>;
  /** Does what a template would have done, once the agent answers. */
  warm?(link: Link, signal: AbortSignal): Promise<void>;
}

/** What differs between the backends whose machines are processes under a keeper. */
export interface Driver {
  readonly name: string;
  readonly enclosure: Enclosure;
  check(): Promise<Availability>;
  prepare(spec: Omit<MachineSpec, 'deadline'>, report: ReportStage): Promise<Prepared>;
  freeze(keeper: Keeper): Promise<void>;
  /** Does nothing to a machine that runs. */
  thaw(keeper: Keeper): Promise<void>;
  /** A machine's processes that its keeper did not start. */
  processesApart?(keeper: Keeper, table: readonly HostProcess[]): HostProcess[];
  /** Ends and removes what a machine has outside its keeper. Safe to repeat. */
  release?(keeper: Keeper): Promise<void>;
}

/** Emulation is some ten times slower. */
export function replyTimeoutFor(accelerator: string | null): number {
  return accelerator === 'tcg' ? 120_000 : 30_000;
}

export class KeptBackend implements Backend {
  readonly name: string;
  readonly enclosure: Enclosure;
  private readonly driver: Driver;
  private readonly folder: string;

  /** Its machines live in `machinesFolder`, so two homes never see each other's. */
  constructor(driver: Driver, machinesFolder: string) {
    this.name = driver.name;
    this.enclosure = driver.enclosure;
    this.driver = driver;
    this.folder = join(machinesFolder, driver.name);
  }

  check(): Promise<Availability> {
    return this.driver.check();
  }

  async prepare(spec: Omit<MachineSpec, 'deadline'>, report: ReportStage): Promise<void> {
    await this.driver.prepare(spec, report);
  }

  async start(spec: MachineSpec, report: ReportStage, signal: AbortSignal): Promise<Machine> {
    // A build goes on if this rig gives up: another may be waiting for it.
    const prepared = await unlessAborted(this.driver.prepare(spec, report), signal);
    report('starting the machine');
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.launch(prepared, spec, signal);
      } catch (error) {
        if (!prepared.coldBootMs || !isBootCrash(error) || attempt === BOOT_ATTEMPTS || signal.aborted) throw error;
      }
    }
  }

  async adopt(id: string, signal: AbortSignal): Promise<Machine> {
    const keeper = new Keeper(this.folder, id);
    if ((await keeper.processes()).length === 0) throw new Error('The machine ended while no server was running.');
    const record = machineRecord.parse(JSON.parse(await readFile(join(keeper.folder, RECORD), 'utf8')));
    using scope = this.patience(replyTimeoutFor(record.accelerator), signal);
    await unlessAborted(this.driver.thaw(keeper), scope.signal);
    return await this.connect(keeper, record, scope.signal);
  }

  list(): Promise<string[]> {
    return Keeper.list(this.folder);
  }

  usage(ids: readonly string[]): Promise<Map<string, Usage>> {
    return usageUnder(this.folder, ids, (keeper, table) => this.driver.processesApart?.(keeper, table) ?? []);
  }

  async destroy(id: string): Promise<string> {
    const keeper = new Keeper(this.folder, id);
    await this.driver.release?.(keeper);
    return keeper.destroy();
  }

  private async launch(prepared: Prepared, spec: MachineSpec, signal: AbortSignal): Promise<Machine> {
    const keeper = await Keeper.create(this.folder);
    const { env, workdir } = prepared.surroundings?.(keeper) ?? spec.image;
    const record = { accelerator: prepared.accelerator, image: prepared.image, env, workdir };
    using scope = this.patience(prepared.coldBootMs ?? replyTimeoutFor(record.accelerator), signal);
    try {
      await writeFile(join(keeper.folder, RECORD), JSON.stringify(record));
      await prepared.launch(keeper, spec.deadline, scope.signal);
      const machine = await this.connect(keeper, record, scope.signal);
      await prepared.warm?.(machine.link, scope.signal);
      return machine;
    } catch (error) {
      const why = messageOf(scope.signal.aborted ? scope.signal.reason : error);
      throw new BootFailure(`The machine did not start: ${why}`, await this.destroy(keeper.id));
    }
  }

  private patience(ms: number, signal: AbortSignal): AbortScope {
    return new AbortScope(signal).abortAfter(
      ms,
      () => new Error(`Its agent did not answer within ${formatDuration(ms)}.`),
    );
  }

  private async connect(keeper: Keeper, record: MachineRecord, signal: AbortSignal): Promise<Machine & { link: Link }> {
    const replyTimeoutMs = replyTimeoutFor(record.accelerator);
    // An adopted guest may connect out before its rig is there to decide.
    const early: Parameters<Accept>[] = [];
    let accept: Accept = (service, stream) => {
      if (early.length < MAX_STREAMS) early.push([service, stream]);
      else stream.close();
    };
    const link = await shakeHands(keeper, record, replyTimeoutMs, signal, (service, stream) => accept(service, stream));
    return {
      id: keeper.id,
      accelerator: record.accelerator,
      image: record.image,
      link,
      replyTimeoutMs,
      lost: link.down.then((fault) => fault ?? 'The machine ended: it crashed, was killed or shut itself down.'),
      onStream(listener) {
        accept = listener;
        for (const [service, stream] of early.splice(0)) listener(service, stream);
      },
      freeze: () => this.driver.freeze(keeper),
      thaw: async () => {
        await this.driver.thaw(keeper);
        await new Guest(link, replyTimeoutMs).call('clock', { time_ms: Date.now() }, z.unknown());
      },
    };
  }
}
