import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { removeTree } from '../../src/plugin/remove-tree.js';

export const CHECKOUT = join(import.meta.dirname, '../..');

export function makeFolder(files: Record<string, string | Buffer> = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'rigyard-test-')));
  writeFiles(folder, files);
  return folder;
}

/** A folder that goes when the test ends. */
export function scratch(files: Record<string, string | Buffer> = {}) {
  const folder = makeFolder(files);
  onTestFinished(() => removeTree(folder));
  return folder;
}

export function writeFiles(folder: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}
