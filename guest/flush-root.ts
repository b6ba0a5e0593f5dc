import { closeSync, openSync } from 'node:fs';
import { syncFileSystem } from './syscalls.js';

/** What is not written by then is still in the memory, and the journal keeps the disk consistent without it. */
const PATIENCE_MS = 10_000;

/** Writes what is cached of the root disk. Other file systems are left alone, since a frozen program may serve one. */
export function flushRoot(): Promise<void> {
  const root = openSync('/', 'r');
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, PATIENCE_MS);
    void syncFileSystem(root).then(() => {
      closeSync(root);
      clearTimeout(timer);
      resolve();
    });
  });
}
