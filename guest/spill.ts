import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';

const MAX_FILE_BYTES = 64 * 1024 * 1024;
const MAX_FILES = 20;
const kept: string[] = [];

/** Keeps long output in a file, so that what a reply had to cut can be read without running the command again. */
export function spillTo(path: string, afterBytes: number): (bytes: Buffer) => void {
  let held: Buffer[] = [];
  let total = 0;
  return (bytes) => {
    if (total >= MAX_FILE_BYTES) return;
    held.push(bytes);
    total += bytes.length;
    if (total <= afterBytes) return;
    try {
      if (!kept.includes(path)) {
        mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
        kept.push(path);
        for (const old of kept.splice(0, kept.length - MAX_FILES)) rmSync(old, { force: true });
      }
      appendFileSync(path, Buffer.concat(held));
    } catch {
      // A full disk must not fail the command: its output still goes to the server.
      total = MAX_FILE_BYTES;
    }
    held = [];
  };
}

export function removeSpills(): void {
  for (const path of kept) rmSync(path, { force: true });
}
