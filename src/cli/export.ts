import { createWriteStream } from 'node:fs';
import { access, constants, stat } from 'node:fs/promises';
import { dirname, extname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Rigyard } from '../client/rigyard.js';
import { invalid } from '../protocol/errors.js';
import type { ReplayFormat } from '../protocol/recording.js';
import { writeAtomically } from '../client/atomic-write.js';
import { remark } from './output.js';
import { Progress } from './progress.js';

export type Replayed = Parameters<Rigyard['exportReplay']>[1];

const BY_EXTENSION: Record<string, ReplayFormat> = {
  '.html': 'html',
  '.htm': 'html',
  '.cast': 'asciicast',
  '.jsonl': 'jsonl',
};

/** Checks the file's name and place, so that no long run ends in a refusal. Gives the function that writes it. */
export async function prepareExport(
  path: string,
  named?: ReplayFormat,
): Promise<(yard: Rigyard, of: Replayed) => Promise<void>> {
  const format = named ?? BY_EXTENSION[extname(path).toLowerCase()];
  if (!format) throw invalid(`--export: end the name of ${path} in .html, .cast or .jsonl.`);
  const writable = await access(dirname(path), constants.W_OK).then(
    () => true,
    () => false,
  );
  const old = await stat(path).catch(() => undefined);
  if (!writable || (old && !old.isFile())) throw invalid(`--export: ${path} cannot be written as a file.`);
  return async (yard, of) => {
    const temporary = `${path}.${process.pid}.part`;
    using progress = new Progress(`writing ${path}`);
    const bytes = progress.count(await yard.exportReplay(format, of));
    await writeAtomically(path, temporary, () => pipeline(bytes, createWriteStream(temporary)));
    if ('rig' in of && (await yard.rig(of.rig).recording.index()).full)
      remark('The recording ends early: it has reached [recording] rig_size.');
  };
}
