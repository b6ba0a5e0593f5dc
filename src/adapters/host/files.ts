import { mkdtemp, open, readdir } from 'node:fs/promises';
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

/** A new folder, which is removed when it is disposed of. */
export async function tempFolder(prefix: string): Promise<{ path: string } & AsyncDisposable> {
  const path = await mkdtemp(prefix);
  return { path, [Symbol.asyncDispose]: () => removeTree(path) };
}
