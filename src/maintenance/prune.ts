import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Expiry } from '../actors/host/expiry.js';
import { folderBlobs } from '../adapters/blobs/folder-blobs.js';
import { diskUsage } from '../adapters/host/disk-usage.js';
import { tryLock } from '../adapters/host/file-lock.js';
import { removeTree } from '../plugin/remove-tree.js';
import { systemClock } from '../adapters/host/system-clock.js';
import { counted, formatDuration } from '../protocol/units.js';
import { STAGING } from './backup/contents.js';
import { clockRecordsOf } from '../home/clock-records.js';
import { imagesOf, imageStoreOf } from '../main/backends.js';
import { inHome, type Places } from '../home/places.js';
import type { Settings } from '../home/settings/settings.js';

/** Something that can go. */
interface Removable {
  what: string;
  why: string;
  bytes: number;
}

type Found = Removable & { remove(): Promise<void> };

async function leftBy(work: string, path: string): Promise<Found> {
  return {
    what: path,
    why: `left by a ${work} that was killed`,
    bytes: await diskUsage(path),
    remove: () => removeTree(path),
  };
}

async function inCache(places: Places, settings: Settings, expiry: Expiry): Promise<Found[]> {
  const images = imagesOf(places, settings);
  const { cache } = images;
  const unused = await cache.unused((usedAt, until) => expiry.hasExpired(usedAt, until));
  const reasons = new Map([
    ...unused.map((name) => [name, 'not used for 30d'] as const),
    ...(await imageStoreOf(images, places, settings).outdated()).map(
      (name) => [name, 'not what new rigs boot'] as const,
    ),
  ]);
  const found: Found[] = [];
  for (const [what, why] of reasons)
    found.push({ what, why, bytes: await diskUsage(join(cache.root, what)), remove: () => cache.remove(what) });
  for (const path of await cache.abandoned()) found.push(await leftBy('build', path));
  return found;
}

async function inIdleHome(places: Places, { recording }: Settings, expiry: Expiry): Promise<Found[]> {
  const staging = join(places.home, STAGING);
  const found = existsSync(staging) ? [await leftBy('restore', staging)] : [];
  if (!existsSync(inHome(places, 'blobs'))) return found;
  const blobs = folderBlobs(inHome(places, 'blobs'));
  const old: { hash: string; bytes: number; storedAt: number }[] = [];
  for await (const blob of blobs.list())
    if (expiry.hasExpired(blob.storedAt, blob.storedAt + recording.max_age)) old.push(blob);
  if (old.length > 0)
    found.push({
      what: `recordings (${counted(old.length, 'file')})`,
      why: `older than ${formatDuration(recording.max_age)}`,
      bytes: old.reduce((sum, { bytes }) => sum + bytes, 0),
      async remove() {
        for (const { hash, storedAt } of old) await blobs.remove(hash, storedAt);
      },
    });
  return found;
}

/** Only whoever holds the home's lock may write its record of the clock. */
function expiryOf(places: Places, mayWrite: boolean): Expiry {
  const records = clockRecordsOf(places);
  const lastSeenAt = statSync(inHome(places, 'store'), { throwIfNoEntry: false })?.mtimeMs;
  return new Expiry(systemClock, mayWrite ? records : { ...records, save() {} }, lastSeenAt);
}

/** It starts no server, and opens no store. A server that is running keeps its own home in order. */
export async function prune(
  places: Places,
  settings: Settings,
  { dryRun, stage }: { dryRun: boolean; stage: (doing: string) => void },
): Promise<Removable[]> {
  const fromCache = await inCache(places, settings, expiryOf(places, false));
  using lock = existsSync(places.home) ? tryLock(inHome(places, 'lock')) : undefined;
  const found = [...(lock ? await inIdleHome(places, settings, expiryOf(places, !dryRun)) : []), ...fromCache];
  for (const each of dryRun ? [] : found) {
    stage(`removing ${each.what}`);
    await each.remove();
  }
  return found.map(({ what, why, bytes }) => ({ what, why, bytes }));
}
