import { createHash, type Hash } from 'node:crypto';
import { constants, type Stats } from 'node:fs';
import { open, readlink } from 'node:fs/promises';

/**
 * What host and rig last agreed on. The guest keeps it, so that any server or client can sync. Each file has its path,
 * its state, and the host's stamp, which spares the host reading a file that has not changed.
 */
export interface WorktreeBase {
  head: string | null;
  files: [path: string, state: string, stamp: string][];
}

export function contentState({ mode }: Stats, hash: Hash): string {
  return `${mode & 0o100 ? 'x' : 'f'}:${hash.digest('base64url')}`;
}

/** All of a file that a sync compares, as text. Host and guest both use this. */
export async function fileState(path: string, stats: Stats): Promise<string> {
  if (stats.isDirectory()) return 'folder';
  if (stats.isSymbolicLink()) return `l:${await readlink(path)}`;
  if (!stats.isFile()) return 'special';
  const hash = createHash('sha1');
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  for await (const bytes of file.createReadStream()) hash.update(bytes);
  return contentState(stats, hash);
}
