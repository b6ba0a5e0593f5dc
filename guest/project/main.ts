// The guest's side of a project folder: copying it in, syncing it, and finding and packing the work that is done in it.
import { once } from 'node:events';
import { createWriteStream, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { buffer, json, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../src/protocol/errors.js';
import { asFile } from '../../src/protocol/file-state.js';
import type { StartDriver } from '../../src/protocol/guest-driver.js';
import { GUEST_BUSYBOX } from '../../src/protocol/guest-services.js';
import { bytesOf, LinkError } from '../../src/protocol/link.js';
import {
  type ArchiveRequest,
  type Base,
  type FollowRequest,
  type Installation,
  PROJECT_CODE_VERSION,
  type ProjectStep,
  type SavedFile,
} from '../../src/protocol/project.js';
import { type Owner, ownerIn } from '../ownership.js';
import { agree, agreeOnClone, loadBase, wholeBase, withLaterSaves } from './base.js';
import { follow } from './follow.js';
import { Git } from './git.js';
import { Places } from './places.js';
import { Project } from './project.js';
import { takeSaved } from './saved.js';
import { inspect, install } from './sync.js';
import { findWork, forgetAgreed, loadCarried, noteCarried } from './work.js';

interface Request {
  step: ProjectStep;
  /** Names a file or a folder that one step fills for a later one. A `look` in the batch `idle` waits for no other step. */
  batch?: string;
}

interface Exchange {
  project: Project;
  batch: string;
  input: AsyncIterable<Buffer>;
  output: (bytes: Buffer) => Promise<void>;
  /** The message that ends the step. */
  reply: Record<string, number>;
}

const isNative = process.argv[2] === 'native';
const read = <T>(input: AsyncIterable<Buffer>): Promise<T> => json(input) as Promise<T>;
const stagingOf = ({ project, batch }: Exchange): string => project.places.inState('scratch', batch);

/** Runs one of the system's usual tools. */
async function runTool({ project, input }: Exchange, argv: string[], folder: string, owner?: Owner): Promise<void> {
  const [program = '', ...args] = isNative ? argv : [GUEST_BUSYBOX, ...argv];
  const child = project.host.spawn(program, args, {
    ...owner,
    cwd: folder,
    signal: project.signal,
    stdio: ['pipe', 'ignore', 'pipe'],
  });
  // A program that exits without reading its input says why itself.
  if (child.stdin) pipeline(input, child.stdin).catch(() => {});
  const [[status], said] = await Promise.all([once(child, 'close'), child.stderr ? text(child.stderr) : '']);
  if (status !== 0) throw new Error(said.slice(-900));
}

function untar(exchange: Exchange, folder: string): Promise<void> {
  mkdirSync(folder, { recursive: true });
  return runTool(exchange, ['tar', '-xf', '-'], folder, ownerIn(folder));
}

async function clone(exchange: Exchange): Promise<void> {
  const { project, input } = exchange;
  const [url = '', ref] = await read<string[]>(input);
  const { host, signal, places } = project;
  const git = new Git(host, signal, places.project, { ...host.commandEnv(), GIT_TERMINAL_PROMPT: '0' });
  await git.text(['clone', '-q', ...(ref ? ['--no-checkout'] : []), '--', url, '.']);
  if (ref) {
    await git.text(['checkout', '-q', ref, '--']).catch(async () => {
      await git.text(['fetch', '-q', 'origin', ref]);
      await git.text(['checkout', '-q', 'FETCH_HEAD']);
    });
  }
  const owner = ownerIn(places.project);
  if (owner) await runTool(exchange, ['chown', '-hR', `${owner.uid}:${owner.gid}`, '.'], places.project);
  await agreeOnClone(project);
}

/** What a step gives is sent as JSON. */
const STEPS: Record<Exclude<ProjectStep, 'version'>, (exchange: Exchange) => unknown> = {
  /** Removes the project that a saved machine holds. */
  clear({ project }) {
    const folder = project.places.project;
    mkdirSync(folder, { recursive: true });
    for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
    project.forgetAll();
  },
  /** Takes the address, and perhaps a ref. */
  clone,
  /** Takes a tar, for the project folder. */
  unpack: (exchange) => untar(exchange, exchange.project.places.project),
  read_base: ({ project }) => wholeBase(project) ?? null,
  /** Takes the bytes that the next base names as this batch. */
  keep_originals: ({ project, batch, input }) => pipeline(input, createWriteStream(project.originals.batch(batch))),
  async write_base({ project, input }) {
    const bytes = await buffer(input);
    const given: Base = JSON.parse(String(bytes));
    const base = await withLaterSaves(project, given);
    const answer = await agree(project, base, base === given ? bytes : undefined);
    forgetAgreed(project);
    return answer;
  },
  inspect: async ({ project, input }) => inspect(project, await read(input)),
  /** Takes a tar, for the `install` or the `follow` of the same batch. */
  stage: (exchange) => untar(exchange, stagingOf(exchange)),
  async install(exchange) {
    using _staged = { [Symbol.dispose]: () => rmSync(stagingOf(exchange), { recursive: true, force: true }) };
    return await install(exchange.project, stagingOf(exchange), await read<Installation[]>(exchange.input));
  },
  /** Takes saved files with their bytes. Gives the paths that it changed, and those that need a whole sync. */
  take_saved: async ({ project, batch, input }) => takeSaved(project, batch, await read<SavedFile[]>(input)),
  async follow(exchange) {
    using _staged = { [Symbol.dispose]: () => rmSync(stagingOf(exchange), { recursive: true, force: true }) };
    const request = await read<FollowRequest>(exchange.input);
    // The rig's user may have removed the repository, or be in the middle of a command that locks it.
    return await follow(exchange.project, request, join(stagingOf(exchange), 'pack')).catch(() => 'failed');
  },
  /** Takes how long git may take. Gives an outline of the work that has not been carried back, or null. */
  async look({ project, input }) {
    const gitSignal = AbortSignal.any([project.signal, AbortSignal.timeout(await read<number>(input))]);
    const { mark, files, repositories } = await findWork(project, gitSignal);
    if (mark === null || mark === loadCarried(project).mark) return null;
    return {
      mark,
      files: files.filter(({ before, after }) => asFile(before) !== asFile(after)).length,
      refs: repositories.reduce((sum, { refs, hasWork }) => sum + Math.max(refs.length, Number(hasWork)), 0),
    };
  },
  async archive({ project, input, output, reply }) {
    // Most rigs never need it.
    const { sendArchive } = await import('./archive.js');
    reply.lacking = await sendArchive(project, await read<ArchiveRequest>(input), output);
  },
  /** Takes the work's mark if the host has all of it, and the files that it has been given. */
  async carried({ project, input }) {
    const { mark, files } = await read<{ mark: string | null; files: [string, string | null][] }>(input);
    noteCarried(project, mark, files);
  },
};

export const start: StartDriver = (host) => {
  let project: Project | undefined;
  let turn: Promise<unknown> = Promise.resolve();
  let waiting = 0;

  async function opened(signal: AbortSignal): Promise<Project> {
    // The agent of a machine that was saved in format 1 does not say, and its project is always there.
    const folder = host.workdir?.() ?? '/workspace';
    if (project?.places.project === folder) return Object.assign(project, { signal });
    const places = new Places(folder, isNative ? join(dirname(folder), 'project') : '/var/lib/rigyard');
    const fresh = Object.assign(new Project(host, places, isNative ? process.pid : 1), { signal });
    await loadBase(fresh);
    return (project = fresh);
  }

  return async ({ step, batch = '' }: Request, stream) => {
    const output = (bytes: Buffer): Promise<void> => stream.send(bytes);
    const reply = {};
    // It tells that the agent is alive, so it waits for no other.
    if (step === 'version') return output(Buffer.from(String(PROJECT_CODE_VERSION))).then(() => reply);
    if (step === 'look' && batch === 'idle' && waiting > 0) throw new LinkError('EBUSY', 'Another step is running.');
    waiting++;
    const running = turn.then(async () => {
      stream.closed.throwIfAborted();
      return STEPS[step]({ project: await opened(stream.closed), batch, input: bytesOf(stream), output, reply });
    });
    turn = Promise.allSettled([running]).then(() => waiting--);
    const answer = await running.catch((error: unknown) => {
      throw new LinkError('EWORKTREE', messageOf(error));
    });
    if (answer !== undefined) await output(Buffer.from(JSON.stringify(answer)));
    return reply;
  };
};
