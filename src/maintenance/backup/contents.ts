import { z } from 'zod';
import { RESERVE_ENDING } from '../../adapters/sqlite/reserve.js';
import { nameInHome } from '../../home/places.js';

/** Rises when an earlier Rigyard would restore a backup wrongly. */
export const FORMAT = 2;
export const LABEL = 'rigyard-backup.json';

export const label = z.object({
  format: z.number(),
  version: z.string(),
  made_at: z.string(),
  /** Of the log, if the backup has it. */
  seal: z.string().nullable(),
  /** A sentence for each thing that it does not hold. */
  lacks: z.array(z.string()),
});
export type Label = z.infer<typeof label>;

/** Where a restore unpacks. */
export const STAGING = '.restoring';
/** Starts the name of the folder to which a restore moves what was there. */
export const REPLACED = 'replaced-';

/** The store, and the files that SQLite keeps beside it. */
export const STORE_FILES = ['', '-wal', '-shm'].map((ending) => nameInHome('store') + ending);

/** Whether an entry of a home is of use only where it is. A backup has none of these, and a restore leaves them. */
export function isLocal(name: string): boolean {
  const running = (['server', 'lock', 'log', 'machines', 'clock', 'hostPorts'] as const).map(nameInHome);
  const beside = [`${nameInHome('log')}.1`, nameInHome('store') + RESERVE_ENDING];
  return [...running, ...beside, STAGING, 'lost+found'].includes(name) || name.startsWith(REPLACED);
}

/** Such as `20300131T090000Z`. */
export const compactTime = (time: string): string => time.replaceAll(/[-:]|\.\d+/g, '');

export interface Watcher {
  stage: (doing: string) => void;
  reach: (extent: string) => void;
  bytes: (done: number, total?: number) => void;
}
