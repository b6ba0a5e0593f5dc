import { readdirSync, statSync } from 'node:fs';
import { DOWNLOADS } from '../wire.js';

/** What each engine calls a file that is not yet whole. */
const PARTIAL = /\.(crdownload|part|wkdownload)$|^\.org\.chromium\./;

export interface Download {
  name: string;
  size: number;
  done: boolean;
  /** It changes when the file is replaced. */
  stamp: string;
}

/** Oldest first. The folder is the one record of downloads that all engines keep alike. */
export function downloadsNow(): Download[] {
  const files = readdirSync(DOWNLOADS).flatMap((name) => {
    const stats = statSync(`${DOWNLOADS}/${name}`, { throwIfNoEntry: false });
    return stats?.isFile() ? [{ name, size: stats.size, at: stats.mtimeMs, done: !PARTIAL.test(name) }] : [];
  });
  const busy = files.some(({ done }) => !done);
  return files
    .filter(({ size, done }) => !(busy && done && size === 0)) // It only keeps the name free.
    .sort((a, b) => a.at - b.at)
    .map(({ name, size, at, done }) => ({
      name: name.replace(PARTIAL, ''),
      size,
      done,
      stamp: done ? `${name} ${at}` : name,
    }));
}
