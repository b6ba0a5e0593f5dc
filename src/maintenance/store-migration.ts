import { existsSync } from 'node:fs';
import type { Database as Sqlite } from 'better-sqlite3';
import { folderBlobs } from '../adapters/blobs/folder-blobs.js';
import { Database } from '../adapters/postgres/database.js';
import { postgresRawLog } from '../adapters/postgres/event-store.js';
import { Import } from '../adapters/postgres/import.js';
import { prepareSchema } from '../adapters/postgres/schema.js';
import { openDatabase } from '../adapters/sqlite/database.js';
import { sqliteRawLog } from '../adapters/sqlite/event-store.js';
import { sqliteProjections } from '../adapters/sqlite/projections.js';
import { sqliteVault } from '../adapters/sqlite/vault.js';
import { hostIdOf } from '../home/host-identity.js';
import { inHome, type Places } from '../home/places.js';
import { loadSecretKey } from '../home/secret-key.js';
import { BLOBS_TABLE } from '../home/settings/blob-settings.js';
import { tableOf } from '../home/settings/settings-file.js';
import { postgresUrl, storeSettingsOf } from '../home/settings/store-settings.js';
import { openBlobs } from '../main/blobs.js';
import { lockHome } from '../main/serve/home-lock.js';
import { EVENTS_ELSEWHERE } from '../main/storage.js';
import { checkLog } from '../projections/log-check.js';
import { invalid, parseInput, RigyardError } from '../protocol/errors.js';

const REPORT_EVERY_MS = 2000;
const SILENCE_MS = 30_000;

interface Migrated {
  events: number;
  /** Of the log, in both stores. */
  seal: string;
  blobs: number;
  /** Whether the home's settings name that database. */
  configured: boolean;
}

/** The database is bound to one key for good, so that must be the one that the home's secrets were stored under. */
async function verifiedKey(places: Places, source: Sqlite): Promise<Buffer> {
  const given = process.env.RIGYARD_SECRET_KEY;
  const file = inHome(places, 'secretKey');
  if (given || existsSync(file)) {
    const key = loadSecretKey(places);
    const vault = sqliteVault(source, key);
    const values = await Promise.all((await vault.names('')).map((name) => vault.get(name)));
    if (values.length === 0 || values.some((value) => value !== undefined)) return key;
  }
  const right =
    given && existsSync(file)
      ? `the text of ${file}, or to the key that its server used`
      : 'the key that its server used';
  throw invalid(
    `This home's secrets were encrypted with another key, so nothing was copied. Set RIGYARD_SECRET_KEY to ${right}.`,
  );
}

async function copyBlobs(places: Places, report: (copied: number) => void): Promise<number> {
  const from = folderBlobs(inHome(places, 'blobs'));
  const to = await openBlobs(places, tableOf(places, 'blobs', BLOBS_TABLE));
  if (!to.shared) return 0;
  const present = new Set<string>();
  for await (const { hash } of to.list()) present.add(hash);
  let count = 0;
  for await (const { hash } of from.list()) {
    // One that is damaged replays in neither place.
    const bytes = present.has(hash) ? undefined : await from.get(hash).catch(() => undefined);
    if (bytes) await to.put(bytes);
    if (bytes || present.has(hash)) report(++count);
  }
  return count;
}

/** Leaves the home's own store as it is. If it is cut short, it goes on from there when it is run again. */
export async function migrateStore(
  places: Places,
  typed: string | undefined,
  say: (message: string) => void,
): Promise<Migrated> {
  const settings = storeSettingsOf(places);
  const url = parseInput(postgresUrl.optional(), typed, ['--to']) ?? settings.url;
  const path = inHome(places, 'store');
  if (!url) throw invalid('Name the database: set [store] url, or give --to.');
  if (!existsSync(path)) throw new RigyardError('not_found', `There is no store at ${path}.`);
  let saidAt = 0;
  const progress = (message: string): void => {
    if (Date.now() - saidAt < REPORT_EVERY_MS) return;
    saidAt = Date.now();
    say(message);
  };

  using _lock = await lockHome(places, false);
  using source = openDatabase(path);
  if (settings.events || (await sqliteProjections(source).load(EVENTS_ELSEWHERE)))
    throw invalid(
      'Only events in SQLite can be migrated. This home keeps its events in KurrentDB, because of [store] events.',
    );
  say('Checking the log.');
  const { events, fault, seal } = await checkLog(sqliteRawLog(source));
  if (fault || !seal) throw invalid(`The log is damaged, so nothing was copied. ${fault?.detail}`);

  await prepareSchema(url, await verifiedKey(places, source));
  await using target = await Database.open(url, SILENCE_MS);
  const copy = new Import(source, target);
  if (await copy.begin(places.home)) {
    await copy.copyEvents((copied) => progress(`Copied ${copied} of ${events} events.`));
    await copy.copyRest(hostIdOf(places));
  }
  const blobs = await copyBlobs(places, (copied) => progress(`Stretches of recordings in the bucket: ${copied}.`));
  say('Checking the copy.');
  const copied = await checkLog(postgresRawLog(target), seal);
  if (copied.fault)
    throw invalid(`The copy is not the same as the log. ${copied.fault.detail} Start again with an empty database.`);
  await copy.finish();
  return { events, seal, blobs, configured: url === settings.url };
}
