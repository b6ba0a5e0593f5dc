import { dirname } from 'node:path';
import * as Effect from 'effect/Effect';
import { z } from 'zod';
import type { Machine } from '../../actors/host/machine.js';
import { Guest } from '../../plugin/guest.js';
import { unlessAborted } from '../../protocol/abort.js';
import type { Link } from '../../protocol/link.js';
import { type Accept, MAX_STREAMS } from '../link/mux.js';
import type { Driver } from './driver.js';
import { handshake } from './handshake.js';
import type { Keeper } from './keeper.js';
import { MachineMonitor } from './machine-monitor.js';
import type { MachineRecord } from './machine-record.js';
import { flushDisk, MachineSaver } from './machine-saver.js';
import type { SnapshotFolders } from './snapshot-folders.js';
import { abortOn, runTask, step, type Task, timeLimit } from './task.js';
import { replyTimeoutFor } from './time-limits.js';
import { usageUnder } from './usage.js';
import { workProbe } from './work-probe.js';

interface MachineParts {
  driver: Driver;
  snapshots: SnapshotFolders;
  keeper: Keeper;
  record: MachineRecord;
  /** Whether it comes from a snapshot. */
  resumed?: boolean;
  lostPrograms?: boolean;
  /** When its link was last made anew, by `performance.now`. */
  reconnectedAt?: number[];
}

/** A guest that breaks its link more often than this is given up. */
const RECONNECTS = { count: 5, withinMs: 60_000 };

function reconnect(parts: MachineParts, signal: AbortSignal): Task<Machine> {
  const recent = (parts.reconnectedAt ?? []).filter((at) => performance.now() - at < RECONNECTS.withinMs);
  const mayTry = (): boolean => recent.length < RECONNECTS.count;
  const attempt = step((until) => {
    recent.push(performance.now());
    return connectMachine({ ...parts, resumed: true, lostPrograms: false, reconnectedAt: recent }, until);
  });
  const givenUp = new Error('The machine does not answer.');
  if (!mayTry()) return Effect.fail(givenUp);
  return attempt.pipe(
    Effect.retry({ while: mayTry }),
    timeLimit(replyTimeoutFor(parts.record.accelerator), givenUp.message),
    abortOn(signal),
    Effect.mapError(() => givenUp),
  );
}

/** Connects to a machine that runs under a keeper. */
export async function connectMachine(parts: MachineParts, signal: AbortSignal): Promise<Machine & { link: Link }> {
  const { driver, keeper, record, resumed } = parts;
  const replyTimeoutMs = replyTimeoutFor(record.accelerator);
  // An adopted or forked guest may connect out before its rig is there to decide.
  const early: Parameters<Accept>[] = [];
  let accept: Accept = (service, stream) => {
    if (early.length < MAX_STREAMS) early.push([service, stream]);
    else stream.close();
  };
  const link = await handshake(keeper, { ...record, resumed }, replyTimeoutMs, signal, (...opened) =>
    accept(...opened),
  );

  const guest = new Guest(link, replyTimeoutMs);
  const monitor = new MachineMonitor(driver, keeper, () => guest.call('clock', { time_ms: Date.now() }, z.unknown()));
  void link.down.then(() => monitor.stop());

  const saver = driver.snapshots && new MachineSaver({ ...parts, saver: driver.snapshots, guest, monitor });

  const hostCpuMs = async (): Promise<number> => {
    const usage = await usageUnder(dirname(keeper.folder), [keeper.id], driver.processesApart?.bind(driver));
    return usage.get(keeper.id)?.cpuMs ?? 0;
  };

  return {
    id: keeper.id,
    accelerator: record.accelerator,
    image: record.image,
    link,
    lostPrograms: parts.lostPrograms || link.lostPrograms,
    copiedPrograms: link.copiedPrograms,
    replyTimeoutMs,
    lost: link.down.then((fault) => fault ?? 'The machine ended: it crashed, was killed or shut itself down.'),
    async reconnect(until) {
      if (monitor.isFrozen) await unlessAborted(driver.thaw(keeper), until);
      return runTask(reconnect(parts, until));
    },
    onStream(listener) {
      accept = listener;
      for (const [service, stream] of early.splice(0)) listener(service, stream);
    },
    stall: () => monitor.stall,
    probeWork: workProbe({ guest, emulated: record.accelerator === 'tcg', hostCpuMs }),
    extend: (deadline) => keeper.extend(deadline),
    freeze: () => monitor.freezing(() => driver.freeze(keeper)),
    thaw: () => monitor.thaw(),
    flushDisk: (until) => flushDisk(guest, until),
    disconnect: () => link.disconnect(),
    makeDurable: saver && (() => saver.makeDurable()),
    save: saver && ((order) => saver.save(order)),
  };
}
