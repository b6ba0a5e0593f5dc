import { existsSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { sqliteRawLog } from '../adapters/sqlite/event-store.js';
import { checkLog } from '../projections/log-check.js';
import { parseInput, RigyardError } from '../protocol/errors.js';
import { printedSeal, type Verdict } from '../protocol/verdict.js';
import { findPlaces, inHome } from './places.js';

/** Checks the home's log as it stands at one instant, and writes nothing to it. */
export async function checkHome(seal: string | undefined): Promise<Verdict> {
  const earlier = parseInput(printedSeal.optional(), seal, ['--seal']);
  const path = inHome(findPlaces(), 'store');
  if (!existsSync(path)) throw new RigyardError('not_found', `There is no log at ${path}.`);
  const db = new Sqlite(path, { readonly: true });
  try {
    db.exec('BEGIN');
    return await checkLog(sqliteRawLog(db), earlier);
  } finally {
    db.close();
  }
}
