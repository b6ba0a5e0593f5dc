import { renameSync, rmSync, writeFileSync } from 'node:fs';

/** Writes a file that only its owner can read. A reader finds it whole, or not at all. */
export function writePrivateFile(path: string, text: string): void {
  const draft = `${path}.new`;
  rmSync(draft, { force: true });
  writeFileSync(draft, text, { mode: 0o600, flag: 'wx', flush: true });
  renameSync(draft, path);
}
