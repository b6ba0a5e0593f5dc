import type { BigIntStats } from 'node:fs';
import { lstat, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { listFolder, unlessAbsent } from '../host/files.js';

/** A file, folder or link, and the name that it gets in an archive. */
export interface Member {
  name: string;
  path: string;
  stats: BigIntStats;
}

/**
 * A folder comes before what it holds. Only a link at the top is followed: it stands for a part kept on another disk.
 * A file that a running server removes meanwhile is left out.
 */
export async function membersOf(name: string, path: string, skips: (member: Member) => boolean): Promise<Member[]> {
  const members: Member[] = [];
  const visit = async (name: string, path: string, look: typeof stat): Promise<void> => {
    const stats = await look(path, { bigint: true }).catch(unlessAbsent);
    const isPlain = stats && (stats.isFile() || stats.isDirectory() || stats.isSymbolicLink());
    if (!isPlain || skips({ name, path, stats })) return;
    members.push({ name, path, stats });
    const below = stats.isDirectory() ? await listFolder(path) : [];
    for (const each of below.sort()) await visit(`${name}/${each}`, join(path, each), lstat);
  };
  await visit(name, path, stat);
  return members;
}

export const inodeOf = ({ dev, ino }: BigIntStats): string => `${dev} ${ino}`;

/** What is hard-linked counts once. `stored` leaves out the holes of sparse files. */
export function bytesOf(members: readonly Member[], measure: 'length' | 'stored'): number {
  const files = new Map(members.filter(({ stats }) => stats.isFile()).map(({ stats }) => [inodeOf(stats), stats]));
  return [...files.values()].reduce(
    (sum, { size, blocks }) => sum + Number(measure === 'length' ? size : blocks * 512n),
    0,
  );
}
