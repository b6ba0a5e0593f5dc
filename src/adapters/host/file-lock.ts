import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { errnoOf } from '../../protocol/errors.js';

const RETRY_MS = 100;

/** A lock between processes, which the kernel frees when its holder dies. Node has no `flock`, and SQLite has. */
export function tryLock(path: string): Disposable | undefined {
  const db = new Sqlite(path, { timeout: 0 });
  try {
    db.pragma('journal_mode = MEMORY');
    db.exec('BEGIN EXCLUSIVE');
    return { [Symbol.dispose]: () => void db.close() };
  } catch (error) {
    db.close();
    if (errnoOf(error) === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}

/** `waiting` is called each time that the lock is found taken. It may throw to give up. */
export async function waitForLock(path: string, waiting: () => void | Promise<void>): Promise<Disposable> {
  for (;;) {
    const lock = tryLock(path);
    if (lock) return lock;
    await waiting();
    // Two that try at the same instant can both lose.
    await sleep(RETRY_MS * (0.5 + Math.random()));
  }
}
