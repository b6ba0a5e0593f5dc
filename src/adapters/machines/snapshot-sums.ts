import { existsSync } from 'node:fs';
import { readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { errnoOf } from '../../protocol/errors.js';
import { tryJson } from '../../protocol/json.js';
import { crcOf } from '../host/file-crc.js';

const SUMS = 'sums.json';
const sums = z.record(z.string().regex(/^\w[\w.-]*$/), z.number());

/** Stores a checksum of each file of a snapshot, unless it has them. */
export async function writeSums(folder: string): Promise<void> {
  const path = join(folder, SUMS);
  if (existsSync(path)) return;
  const names = (await readdir(folder)).filter((name) => !name.startsWith(SUMS));
  const entries = await Promise.all(names.map(async (name) => [name, await crcOf(join(folder, name))]));
  await writeFile(`${path}.new`, JSON.stringify(Object.fromEntries(entries)));
  await rename(`${path}.new`, path);
}

/** The files that are not as they were saved. It reads every byte. A snapshot with no checksums is taken as it is. */
export async function findDamage(folder: string): Promise<string[]> {
  if (!existsSync(join(folder, SUMS))) return [];
  const saved = sums.safeParse(tryJson(await readFile(join(folder, SUMS), 'utf8'))).data;
  if (!saved) return [SUMS];
  const verdicts = Object.entries(saved).map(async ([name, crc]) => {
    const found = await crcOf(join(folder, name)).catch((error: unknown) => {
      if (!['ENOENT', 'EIO'].includes(errnoOf(error) ?? '')) throw error;
    });
    return found === crc ? [] : [name];
  });
  return (await Promise.all(verdicts)).flat();
}
