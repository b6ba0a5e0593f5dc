import { join } from 'node:path';
import {
  type Availability,
  type Backend,
  BootFailure,
  type Machine,
  type MachineSpec,
  type ReportStage,
  type Restoring,
  type Spare,
  type Usage,
} from '../../actors/host/machine.js';
import { Guest } from '../../plugin/guest.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import { asRigyardError } from '../../protocol/errors.js';
import type { Enclosure } from '../../protocol/rig.js';
import { formatDuration } from '../../protocol/units.js';
import { requireRoom } from '../host/free-space.js';
import { BOOT_ATTEMPTS, isBootCrash } from './boot-crash.js';
import type { Driver, Prepared } from './driver.js';
import type { Greeting } from './handshake.js';
import { Keeper } from './keeper.js';
import { connectMachine, replyTimeoutFor } from './keeper-machine.js';
import { readRecord, writeRecord } from './machine-record.js';
import type { SnapshotFolders } from './snapshot-folders.js';
import { usageUnder } from './usage.js';
import { lacksRoom, stallError } from './machine-monitor.js';

type Saver = NonNullable<Driver['snapshots']>;

const quietly: ReportStage = () => {};

export class KeeperBackend implements Backend {
  readonly name: string;
  readonly enclosure: Enclosure;
  readonly restore: Backend['restore'];
  readonly spare: Backend['spare'];
  private readonly driver: Driver;
  private readonly folder: string;
  private readonly snapshots: SnapshotFolders;

  /** Its machines live in `machinesFolder`, so two homes never see each other's. */
  constructor(driver: Driver, machinesFolder: string, snapshots: SnapshotFolders) {
    this.name = driver.name;
    this.enclosure = driver.enclosure;
    this.driver = driver;
    this.folder = join(machinesFolder, driver.name);
    this.snapshots = snapshots;
    const saver = driver.snapshots;
    this.restore = saver && ((restoring, signal) => this.resume(saver, restoring, signal));
    this.spare = driver.rehearse && ((...wanted) => this.startSpare(...wanted));
  }

  check(): Promise<Availability> {
    return this.driver.check();
  }

  async prepare(spec: Omit<MachineSpec, 'deadline'>, report: ReportStage): Promise<void> {
    await this.driver.prepare(spec, report);
  }

  async start(spec: MachineSpec, report: ReportStage, signal: AbortSignal): Promise<Machine> {
    // A build goes on if this rig gives up: another may be waiting for it.
    const prepare = (): Promise<Prepared> => unlessAborted(this.driver.prepare(spec, report), signal);
    let prepared = await prepare();
    for (let attempt = 1; ; attempt++) {
      report('starting the machine');
      try {
        return await this.launch(prepared, { env: spec.image.env, workdir: spec.image.workdir }, spec.deadline, signal);
      } catch (error) {
        if (!(error instanceof BootFailure) || attempt === BOOT_ATTEMPTS || signal.aborted) throw error;
        if (await prepared.isDamaged?.()) prepared = await prepare();
        else if (!prepared.coldBootMs || !isBootCrash(error)) throw error;
      }
    }
  }

  async adopt(id: string, signal: AbortSignal): Promise<Machine> {
    const { driver, snapshots } = this;
    const keeper = new Keeper(this.folder, id);
    if ((await keeper.processes()).length === 0) throw new Error('The machine ended while no server was running.');
    const record = await readRecord(keeper.folder);
    if (lacksRoom(driver, keeper) && (await driver.isStalled?.(keeper))) throw stallError();
    using scope = this.patience(replyTimeoutFor(record.accelerator), signal);
    await unlessAborted(driver.thaw(keeper), scope.signal);
    return await connectMachine({ driver, snapshots, keeper, record }, scope.signal);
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

  /** If the snapshot's memory is damaged, or this QEMU cannot load it, a new rig boots from the snapshot's disk. */
  private async resume(saver: Saver, restoring: Restoring, signal: AbortSignal): Promise<Machine> {
    const { snapshot, deadline, successorOf } = restoring;
    const folder = this.snapshots.folderOf(snapshot);
    const damaged = await unlessAborted(this.snapshots.damageIn(snapshot), signal);
    if (damaged.some((name) => !saver.memoryFiles.includes(name))) {
      const what = `The checkpoint is damaged: ${damaged.join(', ')} changed since it was saved`;
      throw new BootFailure(
        `${what}. Copy snapshots/${snapshot} into the home from a backup, or remove the checkpoint.`,
        '',
      );
    }
    const { env, workdir } = await readRecord(folder);
    let refusal = '';
    if (damaged.length === 0) {
      const identity =
        successorOf && ((await readRecord(new Keeper(this.folder, successorOf).folder)).identity ?? successorOf);
      try {
        return await this.launch(
          await saver.prepare(folder),
          { env, workdir, identity, resumed: true },
          deadline,
          signal,
        );
      } catch (error) {
        if (!(error instanceof BootFailure) || signal.aborted || !saver.refusedMemory(error.consoleTail)) throw error;
        refusal = error.consoleTail;
      }
    }
    // A rewind would trade a machine that runs for less than was asked.
    if (successorOf) {
      const why = damaged.length > 0 ? 'is damaged' : 'cannot be loaded by the QEMU that is now installed';
      throw new BootFailure(
        `The checkpoint's memory ${why}. Open the checkpoint as a new rig, which gets its files.`,
        refusal,
      );
    }
    return this.launch(await saver.prepareFromDisk(folder), { env, workdir, lostPrograms: true }, deadline, signal);
  }

  private async startSpare(
    spec: MachineSpec,
    ready: (guest: Guest) => Promise<void>,
    signal: AbortSignal,
  ): Promise<Spare> {
    const machine = await this.start(spec, quietly, signal);
    const discard = (): Promise<unknown> => this.destroy(machine.id);
    try {
      const guest = new Guest(machine.link, machine.replyTimeoutMs);
      // A thaw is rehearsed too.
      await machine.freeze();
      await machine.thaw();
      await ready(guest);
      await this.driver.rehearse?.(guest, signal);
      await machine.freeze();
    } catch (error) {
      await discard();
      throw error;
    }
    const take = async (deadline: number): Promise<Machine> => {
      const extended = new Keeper(this.folder, machine.id).extend(deadline);
      const [{ image }] = await Promise.all([this.driver.prepare(spec, quietly), extended, machine.thaw()]);
      if (image !== machine.image) throw new Error('Its image has been updated.');
      return machine;
    };
    return { lost: machine.lost, take, discard };
  }

  private async launch(
    prepared: Prepared,
    greeting: Greeting & Pick<Machine, 'lostPrograms'>,
    deadline: number,
    signal: AbortSignal,
  ): Promise<Machine> {
    const { driver, snapshots } = this;
    const keeper = await Keeper.create(this.folder);
    const { resumed, lostPrograms, ...greeted } = { ...greeting, ...prepared.surroundings?.(keeper) };
    const record = { accelerator: prepared.accelerator, image: prepared.image, ...greeted };
    using scope = this.patience(prepared.coldBootMs ?? replyTimeoutFor(record.accelerator), signal);
    try {
      requireRoom(this.folder);
      await writeRecord(keeper.folder, record);
      await prepared.launch(keeper, deadline, scope.signal);
      const machine = await connectMachine({ driver, snapshots, keeper, record, resumed, lostPrograms }, scope.signal);
      await prepared.warm?.(machine.link, scope.signal);
      return machine;
    } catch (error) {
      const why = asRigyardError(scope.signal.aborted ? scope.signal.reason : error).message;
      throw new BootFailure(`The machine did not start: ${why}`, await this.destroy(keeper.id));
    }
  }

  private patience(ms: number, signal: AbortSignal): AbortScope {
    return new AbortScope(signal).abortAfter(
      ms,
      () => new Error(`Its agent did not answer within ${formatDuration(ms)}.`),
    );
  }
}
