import { existsSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { sqliteRawLog } from '../adapters/sqlite/event-store.js';
import { checkLog } from '../projections/log-check.js';
import { parseInput, RigyardError } from '../protocol/errors.js';
import { printedSeal, type Verdict } from '../protocol/verdict.js';
import { findPlaces, inHome } from './places.js';
import { storeSettingsOf } from './store-settings.js';

/** Checks the log that the home's settings name, and writes nothing to it. */
export async function checkHome(seal: string | undefined): Promise<Verdict> {
  const earlier = parseInput(printedSeal.optional(), seal, ['--seal']);
  const places = findPlaces();
  const { url, events } = storeSettingsOf(places);
  if (events) {
    const { openKurrentStore } = await import('../adapters/kurrent/event-store.js');
    const store = await openKurrentStore(events, { epochOf: async () => undefined });
    return checkLog(store, earlier).finally(() => store.close());
  }
  if (url)
    return (await import('../adapters/postgres/storage.js')).withPostgresLog(url, (log) => checkLog(log, earlier));
  const path = inHome(places, 'store');
  if (!existsSync(path)) throw new RigyardError('not_found', `There is no log at ${path}.`);
  const db = new Sqlite(path, { readonly: true });
  try {
    db.exec('BEGIN');
    return await checkLog(sqliteRawLog(db), earlier);
  } finally {
    db.close();
  }
}
