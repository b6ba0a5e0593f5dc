import { createReadStream, createWriteStream, readFileSync, statSync } from 'node:fs';
import { chmod, mkdir } from 'node:fs/promises';
import { basename, dirname, join, posix, resolve } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { create, extract, ReadEntry } from 'tar';
import { errnoOf, invalid, RigyardError } from '../protocol/errors.js';
import { writeAtomically } from './atomic-write.js';
import type { Abortable } from './endpoint.js';
import type { Rig } from './rig.js';
import { runScript } from './run-script.js';

export interface CopyOptions extends Abortable {
  /** `total` is known only for a file that is copied in. */
  onProgress?: (bytes: number, total?: number) => void;
}

/** An entry of a folder that was not copied as it is. */
export interface CopyWarning {
  path: string;
  message: string;
  /** False if it was copied all the same, such as under a changed name. */
  failed: boolean;
}

const UNPACK_SCRIPT = new URL('../../assets/machine/unpack-folder.sh', import.meta.url);
const PACK = 'cd -- "$1" && exec tar -c .';
const PLAIN_KINDS = ['File', 'Directory', 'SymbolicLink', 'Link'];

function isFolderIn(rig: Rig, path: string): Promise<boolean> {
  return rig.act({ action: 'list_files', path }).then(
    () => true,
    (error: unknown) => {
      if (errnoOf(error) === 'invalid' || errnoOf(error) === 'not_found') return false;
      throw error;
    },
  );
}

async function* counted(
  parts: AsyncIterable<Uint8Array>,
  { onProgress }: CopyOptions,
  total?: number,
): AsyncGenerator<Uint8Array> {
  let done = 0;
  for await (const part of parts) {
    done += part.length;
    onProgress?.(done, total);
    yield part;
  }
}

export async function copyIn(rig: Rig, from: string, to: string, options: CopyOptions): Promise<void> {
  const { signal } = options;
  const stats = statSync(from, { throwIfNoEntry: false });
  if (!stats) throw new RigyardError('not_found', `There is no file or folder ${from}.`);
  const into = to.endsWith('/') || (await isFolderIn(rig, to));
  const target = into ? posix.join(to, basename(from)) : to;
  if (!stats.isDirectory())
    return rig.upload(target, counted(createReadStream(from), options, stats.size), { mode: stats.mode, signal });
  const input = counted(create({ cwd: from, strict: true }, ['.']), options);
  await runScript(rig, readFileSync(UNPACK_SCRIPT, 'utf8'), target, { input, signal, failure: 'copied' });
}

/** The archive is the guest's work. `tar` keeps its entries inside the folder, and follows no link. */
async function copyFolderOut(rig: Rig, from: string, target: string, options: CopyOptions): Promise<CopyWarning[]> {
  if (statSync(target, { throwIfNoEntry: false })?.isDirectory() === false)
    throw invalid(`${from} is a folder, and ${target} is a file.`);
  await mkdir(target, { recursive: true });
  const warnings: CopyWarning[] = [];
  const packed = new PassThrough();
  const unpack = extract({
    cwd: target,
    preserveOwner: false,
    filter(_path, entry) {
      if (entry.mode !== undefined) entry.mode &= 0o777;
      return 'type' in entry && PLAIN_KINDS.includes(entry.type);
    },
    onwarn(code, message, { entry }) {
      warnings.push({
        path: entry instanceof ReadEntry ? entry.path : from,
        message,
        failed: code !== 'TAR_ENTRY_INFO',
      });
    },
  });
  const output = (bytes: Uint8Array): Promise<unknown> => new Promise((written) => packed.write(bytes, written));
  const send = runScript(rig, PACK, from, { output, signal: options.signal, failure: 'copied' }).then(
    () => void packed.end(),
  );
  // Fed by a bare generator, `pipeline` would wait for ever on a `tar` that finishes within its `end()`.
  await Promise.all([send, pipeline(Readable.from(counted(packed, options)), unpack)]);
  return warnings;
}

async function copyFileOut(rig: Rig, from: string, target: string, options: CopyOptions): Promise<void> {
  const bytes = await rig.download(from, { signal: options.signal });
  const old = statSync(target, { throwIfNoEntry: false });
  if (old && !old.isFile()) return pipeline(bytes, createWriteStream(target));
  await mkdir(dirname(target), { recursive: true });
  const temporary = join(dirname(target), `.rigyard-download-${crypto.randomUUID()}`);
  await writeAtomically(target, temporary, async () => {
    await pipeline(counted(bytes, options), createWriteStream(temporary, { mode: bytes.mode }));
    if (old) await chmod(temporary, old.mode & 0o777);
  }).catch((error: unknown) => {
    throw error instanceof Error ? Object.assign(error, { message: error.message.replace(temporary, target) }) : error;
  });
}

export async function copyOut(rig: Rig, from: string, to: string, options: CopyOptions): Promise<CopyWarning[]> {
  const name = posix.basename(from);
  if (name === '..') throw invalid(`${from} ends in "..", which gives the copy no name. Give the folder's own path.`);
  const into = to.endsWith('/') || statSync(to, { throwIfNoEntry: false })?.isDirectory();
  const target = resolve(into ? join(to, name) : to);
  if (await isFolderIn(rig, from)) return copyFolderOut(rig, from, target, options);
  await copyFileOut(rig, from, target, options);
  return [];
}
