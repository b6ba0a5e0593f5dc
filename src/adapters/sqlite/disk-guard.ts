import { dirname } from 'node:path';
import { Outage } from '../../events/store/store.js';
import { describeDiskTrouble, diskTroubleOf } from '../../protocol/disk-trouble.js';
import { errnoOf, messageOf } from '../../protocol/errors.js';
import type { Storage } from '../storage.js';
import { Reserve } from './reserve.js';

/** The events after which something is removed from the disk, and the one that may have to come before a close. */
const FREEING = new Set([
  'ClockJumped',
  'RigClosing',
  'WorkRescued',
  'RescueFailed',
  'RigHibernating',
  'RigHibernated',
  'StepsRemoved',
  'RigClosed',
  'RigFailed',
  'CheckpointRemoved',
  'CheckpointReleased',
  'ImageRemoved',
]);

/** Has each write draw on the reserve when the disk is full. One that the disk still refuses is an outage, and is waited out. */
export function guardDisk(storage: Storage, path: string): Storage {
  const { store, claims, vault, projections, auditIndex } = storage;
  const reserve = new Reserve(path);

  function outageOf(error: unknown): unknown {
    const trouble = diskTroubleOf(errnoOf(error));
    if (!trouble && !errnoOf(error)?.startsWith('SQLITE_IOERR')) return error;
    const why = trouble
      ? describeDiskTrouble(trouble, dirname(path))
      : `The server cannot write ${path} (${messageOf(error)}). Its disk may be read-only, over a quota or failing.`;
    return new Outage(`${why} Until then, the server refuses whatever it would have to record.`);
  }

  async function write<T>(work: () => Promise<T>, urgent = false): Promise<T> {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (diskTroubleOf(errnoOf(error)) !== 'full' || !reserve.draw(urgent)) throw outageOf(error);
      }
    }
  }

  store.onAppend(() => void reserve.fill());
  return {
    ...storage,
    store: {
      ...store,
      append: (stream, expected, events) =>
        write(
          () => store.append(stream, expected, events),
          events.some(({ type }) => FREEING.has(type)),
        ),
    },
    claims: {
      ...claims,
      claim: (...request) => write(() => claims.claim(...request)),
      reserveMemory: (...request) => write(() => claims.reserveMemory(...request)),
      releaseMemory: (rig) => write(() => claims.releaseMemory(rig), true),
      release: (rig) => write(() => claims.release(rig), true),
      takeOver: (rig) => write(() => claims.takeOver(rig), true),
    },
    vault: {
      ...vault,
      put: (...entry) => write(() => vault.put(...entry)),
      add: (...entry) => write(() => vault.add(...entry)),
      take: (name) => write(() => vault.take(name)),
      remove: (name) => write(() => vault.remove(name)),
    },
    projections: { ...projections, save: (...saved) => write(() => projections.save(...saved)) },
    auditIndex: { ...auditIndex, add: (...rows) => write(() => auditIndex.add(...rows)) },
  };
}
