import { lchownSync, lstatSync, mkdirSync, type PathLike, statSync } from 'node:fs';
import { dirname } from 'node:path';

export interface Owner {
  uid: number;
  gid: number;
}

const WRITABLE_BY_ALL = 0o002;

/**
 * The agent is root, and what it makes in an account's folder must be that account's to change. In a folder such as
 * /tmp it becomes the `usual` owner's. Undefined if it stays the agent's own.
 */
export function ownerIn(folder: string, usual?: Owner): Owner | undefined {
  if (process.getuid?.() !== 0 || process.argv[2] === 'native') return undefined;
  const { uid, gid, mode } = statSync(folder);
  if (uid !== 0) return { uid, gid };
  return mode & WRITABLE_BY_ALL ? usual : undefined;
}

export function giveTo(owner: Owner | undefined, path: PathLike): void {
  if (owner) lchownSync(path, owner.uid, owner.gid);
}

/** Makes the folder and those above it, each for the owner of its place. Gives the owner of what is then made in it. */
export function makeFolder(folder: string, usual?: Owner): Owner | undefined {
  if (!lstatSync(folder, { throwIfNoEntry: false })) {
    const owner = makeFolder(dirname(folder), usual);
    mkdirSync(folder, { recursive: true });
    giveTo(owner, folder);
  }
  return ownerIn(folder, usual);
}
