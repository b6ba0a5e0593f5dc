import { closeSync, openSync, readFileSync } from 'node:fs';
import Sqlite, { type Database } from 'better-sqlite3';
import { FOLLOWER_PREFIX } from '../../events/store/store.js';
import { packageFile } from '../host/package-files.js';

/** The store's format. Each has a file in `assets/sqlite` that leads to it from the one before. */
const FORMAT = 1;

const disposable = (db: Database): Database & Disposable =>
  Object.assign(db, { [Symbol.dispose]: () => void db.close() });

export const openReadOnly = (path: string): Database & Disposable => disposable(new Sqlite(path, { readonly: true }));

export function openDatabase(path: string): Database & Disposable {
  // SQLite would make it readable by all, and gives its other files the same mode.
  if (path !== ':memory:') closeSync(openSync(path, 'a', 0o600));
  const db = new Sqlite(path);
  db.pragma('journal_mode = WAL');
  // A WAL file is reopened as NORMAL, which can lose acknowledged commits to a power cut.
  db.pragma('synchronous = FULL');
  db.pragma('fullfsync = ON');
  db.pragma('cache_size = -4096');
  db.transaction(() => {
    const found = Number(db.pragma('user_version', { simple: true }));
    if (found > FORMAT)
      throw new Error(`${path} was written by a later Rigyard (format ${found}). Upgrade to open it.`);
    for (let format = found + 1; format <= FORMAT; format++) {
      db.exec(readFileSync(packageFile(`assets/sqlite/${format}.sql`), 'utf8'));
      db.pragma(`user_version = ${format}`);
    }
  }).immediate();
  return disposable(db);
}

/** They are rebuilt from the events when they are next read. */
export function dropProjections(db: Database): void {
  db.prepare('DELETE FROM checkpoints WHERE instr(name, ?) <> 1').run(FOLLOWER_PREFIX);
  db.exec('DELETE FROM audit');
}
