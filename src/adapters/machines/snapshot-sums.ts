import { readdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { errnoOf } from '../../protocol/errors.js';
import { tryJson } from '../../protocol/json.js';
import { crcOf } from '../host/file-crc.js';
import { unlessAbsent } from '../host/files.js';

export const SUMS = 'sums.json';
const READERS = 2;

/** A file's checksum, and how the file looked when that was taken. Format 1 has only the checksum. */
const sum = z.union([
  z.object({ crc: z.number(), size: z.number().optional(), mtimeMs: z.number().optional() }),
  z.number().transform((crc) => ({ crc })),
]);
type Sum = { crc: number; size?: number; mtimeMs?: number };
const sums = z.record(z.string().regex(/^\w[\w.-]*$/), sum);
export type Sums = Record<string, Sum>;

/** Undefined if they are damaged. A snapshot with no checksums is taken as it is. */
export async function readSums(folder: string): Promise<Sums | undefined> {
  const text = await readFile(join(folder, SUMS), 'utf8').catch(unlessAbsent);
  return text === undefined ? {} : sums.safeParse(tryJson(text)).data;
}

export function sumsOf(names: readonly string[], all: Sums): Sums {
  return Object.fromEntries(Object.entries(all).filter(([name]) => names.includes(name)));
}

/** The last step of a save. It reads only the files whose checksums are not known. */
export async function writeSums(folder: string, known: Sums, signal?: AbortSignal): Promise<void> {
  const files = (await readdir(folder, { withFileTypes: true })).filter((each) => each.isFile());
  const entries = files.map(async ({ name }): Promise<[string, Sum]> => {
    const { size, mtimeMs } = await stat(join(folder, name));
    return [name, { size, mtimeMs, ...(known[name] ?? { crc: await crcOf(join(folder, name), signal) }) }];
  });
  const path = join(folder, SUMS);
  await writeFile(`${path}.new`, JSON.stringify(Object.fromEntries(await Promise.all(entries))));
  await rename(`${path}.new`, path);
}

async function isWhole(
  path: string,
  { crc, size, mtimeMs = Number.NaN }: Sum,
  readsUpToBytes: number,
): Promise<boolean> {
  const now = await stat(path);
  // An archive may keep only the second.
  const isSameTime = [mtimeMs, Math.floor(mtimeMs / 1000) * 1000].some((time) => Math.abs(time - now.mtimeMs) < 1);
  return (now.size > readsUpToBytes && now.size === size && isSameTime) || (await crcOf(path)) === crc;
}

/**
 * The files, of those `names` or of all, that are not as they were saved. A file of more than `readsUpToBytes` is read only
 * if its size or its time has changed.
 */
export async function findDamage(
  folder: string,
  saved: Sums,
  { names, readsUpToBytes = Number.POSITIVE_INFINITY }: { names?: readonly string[]; readsUpToBytes?: number },
): Promise<string[]> {
  const inTurn = pLimit(READERS);
  const verdicts = Object.entries(names ? sumsOf(names, saved) : saved).map(async ([name, expected]) => {
    const whole = await inTurn(() => isWhole(join(folder, name), expected, readsUpToBytes)).catch((error: unknown) => {
      if (!['ENOENT', 'EIO'].includes(errnoOf(error) ?? '')) throw error;
    });
    return whole ? [] : [name];
  });
  return (await Promise.all(verdicts)).flat();
}
