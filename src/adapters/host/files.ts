import { mkdtemp, open, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { errnoOf } from '../../protocol/errors.js';
import { removeTree } from '../../plugin/remove-tree.js';

/** For `catch`: a file that does not exist gives undefined. */
export function unlessAbsent(error: unknown): undefined {
  if (errnoOf(error) !== 'ENOENT') throw error;
}

/** A folder that does not exist has none. */
export async function listFolder(folder: string): Promise<string[]> {
  return (await readdir(folder).catch(unlessAbsent)) ?? [];
}

/** Makes a file's bytes, or a folder's entries, outlast a power cut. */
export async function fsync(path: string): Promise<void> {
  await using handle = await open(path);
  await handle.sync();
}

/** The same for a folder, with all files and folders below it. */
export async function flushTree(folder: string): Promise<void> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) await flushTree(path);
    // A file may be renamed meanwhile.
    else if (entry.isFile()) await fsync(path).catch(unlessAbsent);
  }
  await fsync(folder);
}

/** A new folder, which is removed when it is disposed of. */
export async function tempFolder(prefix: string): Promise<{ path: string } & AsyncDisposable> {
  const path = await mkdtemp(prefix);
  return { path, [Symbol.asyncDispose]: () => removeTree(path) };
}
