import { openReadOnly } from './database.js';

const STEP_PAGES = 2000;

/** Copies a store as it stands now, while a server may be writing to it. */
export async function copyStore(
  from: string,
  to: string,
  onBytes: (done: number, total: number) => void,
): Promise<void> {
  using db = openReadOnly(from);
  // Outside one read transaction, each commit of the server's would start the copy again.
  db.exec('BEGIN; SELECT count(*) FROM sqlite_schema');
  const pageBytes = Number(db.pragma('page_size', { simple: true }));
  await db.backup(to, {
    progress({ totalPages, remainingPages }) {
      onBytes((totalPages - remainingPages) * pageBytes, totalPages * pageBytes);
      return STEP_PAGES;
    },
  });
}
