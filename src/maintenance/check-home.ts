import { existsSync } from 'node:fs';
import { openReadOnly } from '../adapters/sqlite/database.js';
import { sqliteRawLog } from '../adapters/sqlite/event-store.js';
import type { RawLog } from '../events/store/store.js';
import { findPlaces, inHome } from '../home/places.js';
import { storeSettingsOf } from '../home/settings/store-settings.js';
import { checkLog } from '../projections/log-check.js';
import { parseInput, RigyardError } from '../protocol/errors.js';
import { printedSeal, type Verdict } from '../protocol/verdict.js';

const GLANCE_MS = 5000;

type Reach = (extent: string) => void;

function checkWithProgress(
  log: RawLog,
  earlier: string | undefined,
  reach: Reach,
  signal?: AbortSignal,
): Promise<Verdict> {
  let events = 0;
  const readRaw: RawLog['readRaw'] = async (after, limit) => {
    const page = await log.readRaw(after, limit);
    if (page.length === limit) reach(`${(events += limit)} events`);
    return page;
  };
  return checkLog({ ...log, readRaw }, earlier, signal);
}

export async function checkStoreFile(
  path: string,
  earlier: string | undefined,
  reach: Reach,
  signal?: AbortSignal,
): Promise<Verdict> {
  using db = openReadOnly(path);
  db.exec('BEGIN');
  return await checkWithProgress(sqliteRawLog(db), earlier, reach, signal);
}

/** Checks the log that the home's settings name, and writes nothing to it. */
export async function checkHome(seal: string | undefined, reach: Reach, signal?: AbortSignal): Promise<Verdict> {
  const earlier = parseInput(printedSeal.optional(), seal, ['--seal']);
  const places = findPlaces();
  const { url, events } = storeSettingsOf(places);
  if (events) {
    const { openKurrentStore } = await import('../adapters/kurrent/event-store.js');
    const store = await openKurrentStore(events, { epochOf: async () => undefined });
    return checkWithProgress(store, earlier, reach, signal).finally(() => store.close());
  }
  if (url)
    return (await import('../adapters/postgres/storage.js')).withPostgresLog(url, (log) =>
      checkWithProgress(log, earlier, reach, signal),
    );
  const path = inHome(places, 'store');
  if (!existsSync(path)) throw new RigyardError('not_found', `There is no log at ${path}.`);
  return checkStoreFile(path, earlier, reach, signal);
}

/** The first fault that a quick look finds. A log that is absent, out of reach or too long for that has none. */
export async function glanceAtLog(): Promise<string | null> {
  const verdict = await checkHome(undefined, () => {}, AbortSignal.timeout(GLANCE_MS)).catch(() => undefined);
  return verdict?.fault?.detail ?? null;
}
