import { closeAbandoned } from '../../actors/rig/close-abandoned.js';
import { replay } from '../../actors/rig/replay.js';
import { Masks } from '../../actors/workspace/masks.js';
import { listFolder } from '../../adapters/host/files.js';
import { systemClock } from '../../adapters/host/system-clock.js';
import { leaseParts, readConfig } from '../../adapters/qemu/machine-config.js';
import { sqliteClaims } from '../../adapters/sqlite/claims.js';
import { openDatabase } from '../../adapters/sqlite/database.js';
import { sqliteEventStore } from '../../adapters/sqlite/event-store.js';
import { hostIdOf } from '../../home/host-identity.js';
import { inHome, type Places } from '../../home/places.js';
import { partStoresOf, snapshotsOf } from '../../main/backends.js';

/**
 * Closes the rigs that had a machine when the backup was made, and the hibernated ones whose snapshots it lacks. A server would boot such a rig again or, if its machine
 * still runs, adopt it with a history that lacks all that followed the backup. Gives their ids.
 */
export async function endLiveRigs(places: Places, madeAt: string): Promise<string[]> {
  using db = openDatabase(inHome(places, 'store'));
  const services = {
    store: sqliteEventStore(db),
    claims: sqliteClaims(db, hostIdOf(places)),
    clock: systemClock,
    log: console,
    masks: new Masks(),
  };
  const reason = `The home was restored from a backup of ${madeAt}, and a backup holds no running machine.`;
  const snapshots = await listFolder(inHome(places, 'snapshots'));
  const rigs: string[] = [];
  for (const { rig } of await services.claims.all()) {
    const { state, runsOn = null } = (await replay(services.store, rig)) ?? {};
    if (state !== 'hibernated' || !snapshots.includes(runsOn ?? '')) rigs.push(rig);
  }
  for (const rig of rigs) await closeAbandoned(rig, services, reason);
  return rigs;
}

/** Keeps the images that the restored checkpoints were made on from being pruned. */
export async function leaseImages(places: Places): Promise<void> {
  const snapshots = snapshotsOf(places);
  const stores = partStoresOf(places);
  const lease = async (folder: string): Promise<void> => leaseParts(folder, await readConfig(folder), stores);
  // One that was being saved is not whole. No event names it, so the server removes it.
  await Promise.allSettled((await snapshots.list()).map((id) => lease(snapshots.folderOf(id))));
}
