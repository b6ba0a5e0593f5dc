import { createReadStream, createWriteStream, statSync } from 'node:fs';
import { chmod, mkdir } from 'node:fs/promises';
import { basename, dirname, join, posix, resolve } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { create, extract, ReadEntry } from 'tar';
import type { Rig } from '../client/rig.js';
import type { Bytes } from '../client/transport.js';
import { unpackScript } from '../main/unpack-script.js';
import { errnoOf, invalid, RigyardError } from '../protocol/errors.js';
import { writeAtomically } from './atomic-write.js';
import { remark, write } from './output.js';
import { printCounted, Progress } from './progress.js';

const EXPAND_HOME = 'case $1 in "~" | "~/"*) set -- "$HOME${1#?}" ;; esac';
const PACK = 'cd -- "$1" && exec tar -c .';
const PLAIN_KINDS = ['File', 'Directory', 'SymbolicLink', 'Link'];

async function runScript(
  rig: Rig,
  script: string,
  path: string,
  io: { input?: Bytes; output?: NodeJS.WritableStream; signal?: AbortSignal },
): Promise<void> {
  let said = '';
  const argv = ['sh', '-c', `${EXPAND_HOME}\n${script}`, 'sh', path];
  const onOutput = async (channel: string, bytes: Uint8Array): Promise<void> => {
    if (channel === 'stderr') said = (said + Buffer.from(bytes).toString()).slice(-500);
    else if (io.output) await write(io.output, bytes);
  };
  const { exit_code } = await rig.stream({ action: 'exec', argv }, { ...io, onOutput });
  if (exit_code !== 0) throw new RigyardError('action_failed', `${path} could not be copied.`, said);
}

function isFolderIn(rig: Rig, path: string): Promise<boolean> {
  return rig.act({ action: 'list_files', path }).then(
    () => true,
    (error: unknown) => {
      if (errnoOf(error) === 'invalid' || errnoOf(error) === 'not_found') return false;
      throw error;
    },
  );
}

/** As `cp -r` does: into `to` if that is a folder, else as `to`. */
export async function copyIn(rig: Rig, from: string, to: string): Promise<void> {
  if (from === '-' && process.stdin.isTTY) return rig.upload(to, process.stdin);
  using progress = new Progress(`copying to ${to}`);
  if (from === '-') return await rig.upload(to, progress.count<Buffer>(process.stdin));
  const stats = statSync(from, { throwIfNoEntry: false });
  if (!stats) throw new RigyardError('not_found', `There is no file or folder ${from}.`);
  const into = to.endsWith('/') || (await isFolderIn(rig, to));
  const target = into ? posix.join(to, basename(from)) : to;
  if (!stats.isDirectory())
    return await rig.upload(target, progress.count<Buffer>(createReadStream(from), stats.size), { mode: stats.mode });
  await runScript(rig, unpackScript(), target, { input: progress.count(create({ cwd: from, strict: true }, ['.'])) });
}

/** The archive is the guest's work. `tar` keeps its entries inside the folder, and follows no link. */
async function copyFolderOut(rig: Rig, from: string, target: string, signal?: AbortSignal): Promise<void> {
  using progress = new Progress(`copying ${from}`);
  if (statSync(target, { throwIfNoEntry: false })?.isDirectory() === false)
    throw invalid(`${from} is a folder, and ${target} is a file.`);
  await mkdir(target, { recursive: true });
  const output = new PassThrough();
  const unpack = extract({
    cwd: target,
    preserveOwner: false,
    filter(_path, entry) {
      if (entry.mode !== undefined) entry.mode &= 0o777;
      return 'type' in entry && PLAIN_KINDS.includes(entry.type);
    },
    onwarn(code, message, { entry }) {
      if (code !== 'TAR_ENTRY_INFO') process.exitCode ||= 1;
      remark(`${entry instanceof ReadEntry ? entry.path : from} was not copied as it is: ${message}`);
    },
  });
  const send = runScript(rig, PACK, from, { output, signal }).then(() => void output.end());
  // Fed by a bare generator, `pipeline` would wait for ever on a `tar` that finishes within its `end()`.
  await Promise.all([send, pipeline(Readable.from(progress.count<Buffer>(output)), unpack)]);
}

async function copyFileOut(rig: Rig, from: string, target: string, signal?: AbortSignal): Promise<void> {
  const bytes = await rig.download(from, { signal });
  const old = statSync(target, { throwIfNoEntry: false });
  if (old && !old.isFile()) return pipeline(bytes, createWriteStream(target));
  await mkdir(dirname(target), { recursive: true });
  const temporary = join(dirname(target), `.rigyard-download-${process.pid}`);
  using progress = new Progress(`copying ${from}`);
  await writeAtomically(target, temporary, async () => {
    await pipeline(progress.count(bytes), createWriteStream(temporary, { mode: bytes.mode }));
    if (old) await chmod(temporary, old.mode & 0o777);
  }).catch((error: unknown) => {
    throw error instanceof Error ? Object.assign(error, { message: error.message.replace(temporary, target) }) : error;
  });
}

/** As `cp -r` does: into `to` if that is a folder, else as `to`. */
export async function copyOut(rig: Rig, from: string, to: string, signal?: AbortSignal): Promise<void> {
  if (to === '-') return printCounted(`copying ${from}`, await rig.download(from, { signal }));
  const name = posix.basename(from);
  if (name === '..') throw invalid(`${from} ends in "..", which gives the copy no name. Give the folder's own path.`);
  const into = to.endsWith('/') || statSync(to, { throwIfNoEntry: false })?.isDirectory();
  const target = resolve(into ? join(to, name) : to);
  await ((await isFolderIn(rig, from)) ? copyFolderOut : copyFileOut)(rig, from, target, signal);
}
