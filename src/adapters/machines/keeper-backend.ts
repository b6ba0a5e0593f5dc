import { join } from 'node:path';
import * as Effect from 'effect/Effect';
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
import { asRigyardError } from '../../protocol/errors.js';
import type { Enclosure } from '../../protocol/rig.js';
import { formatDuration } from '../../protocol/units.js';
import { requireRoom } from '../host/free-space.js';
import { isBootCrash, retryBoot } from './boot-crash.js';
import type { Driver, Prepared } from './driver.js';
import type { Greeting } from './handshake.js';
import { connectMachine } from './keeper-machine.js';
import { Keeper } from './keeper.js';
import { lacksRoom, stallError } from './machine-monitor.js';
import { readRecord, writeRecord } from './machine-record.js';
import { withNewKeeper } from './new-keeper.js';
import type { SnapshotFolders } from './snapshot-folders.js';
import { abortOn, runTask, step, type Task, timeLimit, waitFor } from './task.js';
import { replyTimeoutFor } from './time-limits.js';
import { usageUnder } from './usage.js';

type Saver = NonNullable<Driver['snapshots']>;

const quietly: ReportStage = () => {};

const answerWithin = (ms: number) => timeLimit(ms, `Its agent did not answer within ${formatDuration(ms)}.`);

function didNotStart(error: unknown, consoleTail: string): BootFailure {
  return new BootFailure(`The machine did not start: ${asRigyardError(error).message}`, consoleTail);
}

export class KeeperBackend implements Backend {
  readonly name: string;
  readonly enclosure: Enclosure;
  readonly restore: Backend['restore'];
  readonly salvage: Backend['salvage'];
  readonly spare: Backend['spare'];
  private readonly folder: string;

  /** Its machines live in `machinesFolder`, so two homes never see each other's. */
  constructor(
    private readonly driver: Driver,
    machinesFolder: string,
    private readonly snapshots: SnapshotFolders,
  ) {
    this.name = driver.name;
    this.enclosure = driver.enclosure;
    this.folder = join(machinesFolder, driver.name);
    const saver = driver.snapshots;
    this.restore = saver && ((restoring, signal) => runTask(this.restoreFrom(saver, restoring, signal)));
    this.salvage = saver && ((id, snapshot) => this.salvageInto(saver, id, snapshot));
    this.spare = driver.warmSpare && ((...wanted) => runTask(this.startSpare(...wanted)));
  }

  check(): Promise<Availability> {
    return this.driver.check();
  }

  async prepare(spec: Omit<MachineSpec, 'deadline'>, report: ReportStage): Promise<void> {
    const { notes = [] } = await this.driver.prepare(spec, report);
    for (const note of notes) report(note);
  }

  start(spec: MachineSpec, report: ReportStage, signal: AbortSignal): Promise<Machine> {
    return runTask(this.boot(spec, report, signal));
  }

  async adopt(id: string, signal: AbortSignal): Promise<Machine> {
    const { driver, snapshots } = this;
    const keeper = new Keeper(this.folder, id);
    if ((await keeper.processes()).length === 0) throw new Error('The machine ended while no server was running.');
    const record = await readRecord(keeper.folder);
    if (lacksRoom(driver, keeper) && (await driver.isStalled?.(keeper))) throw stallError();
    return waitFor(() => driver.thaw(keeper)).pipe(
      Effect.andThen(step((until) => connectMachine({ driver, snapshots, keeper, record }, until))),
      answerWithin(replyTimeoutFor(record.accelerator)),
      abortOn(signal),
      runTask,
    );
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
    const tail = await keeper.destroy();
    await this.snapshots.copies.dropUnused();
    return tail;
  }

  private boot(spec: MachineSpec, report: ReportStage, signal: AbortSignal): Task<Machine> {
    const { env, workdir } = spec.image;
    const launch = (ready: Prepared): Task<Machine> => this.launch(ready, { env, workdir }, spec.deadline, signal);
    let prepared: Prepared | undefined;
    const attempt = Effect.gen(this, function* () {
      // A build goes on if this rig gives up: another may be waiting for it.
      prepared ??= yield* waitFor(() => this.driver.prepare(spec, report)).pipe(abortOn(signal));
      report('starting the machine');
      return { ...(yield* launch(prepared)), notes: prepared.notes };
    });
    return retryBoot(attempt, async (error) => {
      if (!prepared || !(error instanceof BootFailure) || signal.aborted) return false;
      if (!(await prepared.isDamaged?.())) return prepared.coldBootMs !== undefined && isBootCrash(error);
      prepared = undefined;
      return true;
    });
  }

  /** If the snapshot's memory is damaged, or this host cannot run it, a new machine boots from the snapshot's disk. */
  private restoreFrom(saver: Saver, restoring: Restoring, signal: AbortSignal): Task<Machine> {
    const { snapshot, deadline, successorOf, wakes = false } = restoring;
    const inheritedIdentity = step(async () => successorOf && this.identityOf(successorOf));
    return Effect.gen(this, function* () {
      const folder = this.snapshots.folderOf(snapshot);
      const damaged = yield* waitFor(() => this.snapshots.damageIn(snapshot, wakes)).pipe(abortOn(signal));
      if (damaged.some((name) => !saver.isMemoryFile(name))) {
        const what = `The checkpoint is damaged: ${damaged.join(', ')} changed since it was saved.`;
        const fix = `Copy snapshots/${snapshot} into the home from a backup, or remove the checkpoint.`;
        return yield* Effect.fail(new BootFailure(`${what} ${fix}`, ''));
      }
      const { env, workdir, identity: savedIdentity } = yield* step(() => readRecord(folder));
      const identity = wakes ? savedIdentity : yield* inheritedIdentity;
      const greeting = { env, workdir, identity };

      const fromDisk = (why: string, consoleTail = ''): Task<Machine> => {
        // A rewind would replace a running machine with one that has lost its programs.
        const refusal = `The checkpoint's memory ${why}. Open the checkpoint as a new rig, which gets its files.`;
        if (successorOf && !wakes) return Effect.fail(new BootFailure(refusal, consoleTail));
        const boot = Effect.flatMap(
          step(() => saver.prepareFromDisk(folder)),
          (prepared) => this.launch(prepared, { ...greeting, lostPrograms: true }, deadline, signal),
        );
        return retryBoot(boot, async (error) => !signal.aborted && isBootCrash(error));
      };
      const obstacle = damaged.length > 0 ? 'is damaged' : yield* step(() => saver.obstacleToMemory(folder));
      if (obstacle) return yield* fromDisk(obstacle);

      const prepared = yield* step(() => saver.prepare(folder));
      const recover = (error: unknown): Task<Machine> =>
        Effect.gen(function* () {
          if (!(error instanceof BootFailure) || signal.aborted) return yield* Effect.fail(error);
          if (saver.refusedMemory(error.consoleTail))
            return yield* fromDisk('cannot be loaded by the QEMU that is now installed', error.consoleTail);
          // Any other failure may pass, unless the guest runs an earlier agent, which this server could not greet.
          if (!wakes || (yield* step(() => saver.hasCurrentAgent(folder)))) return yield* Effect.fail(error);
          return yield* fromDisk('holds an earlier guest agent', error.consoleTail);
        });
      return yield* Effect.catchAll(this.launch(prepared, { ...greeting, resumed: true }, deadline, signal), recover);
    });
  }

  private async salvageInto(saver: Saver, id: string, snapshot: string): Promise<void> {
    const keeper = new Keeper(this.folder, id);
    await keeper.end();
    // An earlier try may have been cut short, or may not have reached the disk.
    if (!(await this.snapshots.isWhole(snapshot))) {
      const record = await readRecord(keeper.folder);
      await this.snapshots.remove(snapshot);
      const folder = await this.snapshots.create(snapshot);
      await writeRecord(folder, { ...record, identity: record.identity ?? id });
      await saver.salvage(keeper, folder);
    }
    await this.snapshots.flush(snapshot);
  }

  private async identityOf(id: string): Promise<string> {
    return (await readRecord(new Keeper(this.folder, id).folder)).identity ?? id;
  }

  private startSpare(spec: MachineSpec, ready: (guest: Guest) => Promise<void>, signal: AbortSignal): Task<Spare> {
    return Effect.flatMap(this.boot(spec, quietly, signal), (machine) => {
      const discard = (): Promise<unknown> => this.destroy(machine.id);
      const take = async (deadline: number): Promise<Machine> => {
        const extended = new Keeper(this.folder, machine.id).extend(deadline);
        const [{ image }] = await Promise.all([this.driver.prepare(spec, quietly), extended, machine.thaw()]);
        if (image !== machine.image) throw new Error("The spare machine's image has since been updated.");
        return machine;
      };
      const warmUp = step(async () => {
        const guest = new Guest(machine.link, machine.replyTimeoutMs);
        // The code of a thaw is warmed up too.
        await machine.freeze();
        await machine.thaw();
        await ready(guest);
        await this.driver.warmSpare?.(guest, signal);
        await machine.freeze();
        return { lost: machine.lost, take, discard };
      });
      return Effect.onError(warmUp, () => Effect.promise(discard));
    });
  }

  private launch(
    prepared: Prepared,
    greeting: Greeting & Pick<Machine, 'lostPrograms'>,
    deadline: number,
    signal: AbortSignal,
  ): Task<Machine> {
    const { driver, snapshots, folder: parent } = this;
    const { accelerator, image, coldBootMs = replyTimeoutFor(accelerator) } = prepared;
    return withNewKeeper(
      { parent, keep: true, destroy: ({ id }) => this.destroy(id), failure: didNotStart },
      (keeper) =>
        Effect.gen(function* () {
          const { resumed, lostPrograms, ...greeted } = { ...greeting, ...prepared.surroundings?.(keeper) };
          const record = { accelerator, image, ...greeted };
          requireRoom(parent);
          yield* step(() => writeRecord(keeper.folder, record));
          yield* prepared.launch(keeper, deadline);
          const parts = { driver, snapshots, keeper, record, resumed, lostPrograms };
          const machine = yield* step((until) => connectMachine(parts, until));
          yield* step(async (until) => prepared.warm?.(machine.link, until));
          return machine;
        }).pipe(answerWithin(coldBootMs), abortOn(signal)),
    );
  }
}
