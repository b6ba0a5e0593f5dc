import pLimit from 'p-limit';
import { z } from 'zod';
import { NoRoom, type Saved, type SaveOrder } from '../../actors/host/machine.js';
import type { Guest } from '../../plugin/guest.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import { errnoOf, messageOf } from '../../protocol/errors.js';
import { GUEST_BUSYBOX } from '../../protocol/guest-services.js';
import { isNearlyFull } from '../host/free-space.js';
import type { Driver } from './driver.js';
import type { Keeper } from './keeper.js';
import type { MachineMonitor } from './machine-monitor.js';
import { type MachineRecord, writeRecord } from './machine-record.js';
import type { SnapshotFolders } from './snapshot-folders.js';
import { abortOn, runTask, step, type Task } from './task.js';

/** From Node, from `cp` or from QEMU. */
const DISK_FULL = /ENOSPC|EDQUOT|No space left on device/;

/** The share of a guest's time to answer for which a checkpoint waits on its disk. */
const FLUSH_SHARE = 1 / 6;

/** With this, a file that is replaced has its old contents or its new ones after a crash, and is not empty. */
const SAFE_REPLACING = [GUEST_BUSYBOX, 'mount', '-o', 'remount,barrier,auto_da_alloc', '/'];

export async function flushDisk(guest: Guest, signal: AbortSignal): Promise<void> {
  using scope = new AbortScope(signal).abortAfter(guest.replyTimeoutMs * FLUSH_SHARE, () => undefined);
  // What a slow guest has not written is still in its memory, which is saved too.
  await guest.call('exec', { argv: [GUEST_BUSYBOX, 'sync'] }, z.unknown(), { signal: scope.signal }).catch(() => {});
}

/** The guest thaws them when it is next greeted or told the time, so they run again whatever becomes of the snapshot. */
async function freezePrograms(guest: Guest, signal: AbortSignal): Promise<void> {
  await guest.call('freeze', {}, z.unknown(), { signal }).catch((error: unknown) => {
    // A machine from a checkpoint of format 1 runs the agent that it was saved with.
    if (errnoOf(error) !== 'ENOSERVICE') throw error;
  });
}

interface SaverParts {
  driver: Driver;
  saver: NonNullable<Driver['snapshots']>;
  snapshots: SnapshotFolders;
  keeper: Keeper;
  record: MachineRecord;
  guest: Guest;
  monitor: MachineMonitor;
}

/** Saves one machine, and sees to it that its guest runs again. */
export class MachineSaver {
  private readonly inTurn = pLimit(1);
  private durable: Promise<void> | undefined;

  constructor(private readonly parts: SaverParts) {}

  save(order: SaveOrder): Promise<Saved> {
    return this.inTurn(async () => {
      const { keeper, monitor } = this.parts;
      let isLeftFrozen = false;
      try {
        return await this.saveNow(order, () => (isLeftFrozen = true));
      } catch (error) {
        const { signal } = order;
        const isFull = DISK_FULL.test(messageOf(error)) || (!signal.aborted && isNearlyFull(keeper.folder));
        if (isLeftFrozen) await monitor.thaw(signal).catch(() => {});
        throw isFull ? new NoRoom(NoRoom.HOST_FULL) : error;
      }
    });
  }

  makeDurable(): Promise<void> {
    const { saver, keeper, guest, monitor } = this.parts;
    const make = async (): Promise<void> => {
      await saver.makeDurable(keeper);
      // Nobody waits for the guest, which may be frozen, and an imported disk may have another file system.
      void monitor.untilThawed().then(() => guest.call('exec', { argv: SAFE_REPLACING }, z.unknown()).catch(() => {}));
    };
    return (this.durable ??= make().catch((error: unknown) => {
      this.durable = undefined;
      throw error;
    }));
  }

  private async saveNow(order: SaveOrder, onLeftFrozen: () => void): Promise<Saved> {
    const { driver, saver, snapshots, keeper, record, guest, monitor } = this.parts;
    const { signal, roomBytes, staysFrozen, usedAtOnce } = order;
    signal.throwIfAborted();
    const folder = await snapshots.create(order.snapshot, { usedAtOnce });
    await writeRecord(folder, { ...record, identity: record.identity ?? keeper.id });
    // The guest flushes its disk again once its programs are frozen. This leaves less to do then.
    if (!monitor.isFrozen) await flushDisk(guest, signal);

    const stopped = async <Result>(work: Task<Result>, isLast: boolean, until: AbortSignal): Promise<Result> => {
      let resumes = true;
      try {
        const result = await monitor.freezing(() => runTask(work.pipe(abortOn(until))));
        resumes = !(isLast && staysFrozen);
        if (!resumes) onLeftFrozen();
        return result;
      } finally {
        if (resumes) await monitor.thaw(until);
      }
    };
    const pause = <Result>(work: Task<Result>, isLast: boolean): Task<Result> =>
      step(async (until) => {
        let begun: Promise<Result> | undefined;
        const paused = order.pausing(async () => {
          until.throwIfAborted();
          return (begun = stopped(work, isLast, until));
        }, isLast);
        // An abort does not wait for a pause that has yet to get its turn.
        return unlessAborted(paused, until).finally(() => begun?.catch(() => {}));
      });
    // A parked guest could not answer, so it is thawed first.
    const beforeStop = step((stop) => driver.thaw(keeper).then(() => freezePrograms(guest, stop)));
    const request = { folder, roomBytes, staysFrozen, usedAtOnce, pause, beforeStop };
    return runTask(saver.save(keeper, request).pipe(abortOn(signal)));
  }
}
