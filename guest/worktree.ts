import { existsSync } from 'node:fs';
import { lstat, mkdir, readdir, readFile, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { buffer, json, text } from 'node:stream/consumers';
import { fileState, type WorktreeBase } from '../src/protocol/file-state.js';
import { GUEST_BUSYBOX, type WorktreeStep } from '../src/protocol/guest-services.js';
import { bytesOf, LinkError, type LinkStream } from '../src/protocol/link.js';
import { agentFolder, defaults, onHost } from './identity.js';
import { feed, startPiped } from './piped-process.js';
import { signalTree } from './processes.js';
import type { Service } from './service.js';

type Step = (
  input: AsyncIterable<Buffer>,
  output: (bytes: Buffer) => Promise<void>,
  stream: LinkStream,
) => Promise<unknown>;

const stateFile = (name: string): string => join(onHost ? dirname(defaults.workdir) : '/var/lib/rigyard', name);
const script = (...args: string[]): string[] => ['sh', join(agentFolder, 'worktree.sh'), ...args];
const pathsIn = (input: AsyncIterable<Buffer>): Promise<string[]> => json(input) as Promise<string[]>;
const toBytes = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));

function running(argv: () => string[]): Step {
  return async (input, output, stream) => {
    const child = await startPiped({ argv: argv() }, 'apart');
    const kill = (): void => signalTree(child.pid, 'SIGKILL');
    stream.closed.addEventListener('abort', kill);
    const endInput = (): void => void child.stdin.destroy();
    feed(child.stdin, input).then(endInput, endInput);
    const [stdout, stderr] = child.outputs.map(({ socket }) => socket);
    const said = stderr && text(stderr);
    for await (const bytes of stdout ?? []) await output(bytes);
    const { exit_code } = await child.exited;
    stream.closed.removeEventListener('abort', kill);
    if (exit_code !== 0) throw new LinkError('EWORKTREE', (await said)?.slice(-900) ?? '');
  };
}

/** A path below what is no longer a folder is in the way, not absent. */
async function stateOf(path: string): Promise<string | null> {
  for (let folder = dirname(path); folder !== '.'; folder = dirname(folder)) {
    const stats = await lstat(join(defaults.workdir, folder)).catch(() => undefined);
    if (stats && !stats.isDirectory()) return 'blocked';
  }
  const full = join(defaults.workdir, path);
  const stats = await lstat(full).catch(() => undefined);
  return stats ? fileState(full, stats) : null;
}

async function save(name: string, bytes: Buffer): Promise<void> {
  await mkdir(dirname(stateFile(name)), { recursive: true });
  await writeFile(stateFile(`${name}.new`), bytes);
  await rename(stateFile(`${name}.new`), stateFile(name));
}

const readBase = async (): Promise<Buffer> =>
  existsSync(stateFile('base')) ? readFile(stateFile('base')) : toBytes(null);

const STEPS: Record<WorktreeStep, Step> = {
  /** Removes the project that a saved machine holds. */
  async clear() {
    await mkdir(defaults.workdir, { recursive: true });
    for (const name of await readdir(defaults.workdir)) await rm(join(defaults.workdir, name), { recursive: true });
    await rm(stateFile('base'), { force: true });
  },

  /** Takes a tar. */
  unpack: running(() => [...(onHost ? [] : [GUEST_BUSYBOX]), 'tar', '-x', '-f', '-']),

  /** Takes paths, and gives those that stay: folders in which the rig has files of its own. */
  async remove(input, output) {
    const stay: string[] = [];
    for (const path of await pathsIn(input)) {
      const full = join(defaults.workdir, path);
      const isFolder = (await lstat(full).catch(() => undefined))?.isDirectory();
      await (isFolder ? rmdir(full) : rm(full, { force: true })).catch(() => stay.push(path));
    }
    await output(toBytes(stay));
  },

  /** Takes paths, and gives the state of each. */
  async inspect(input, output) {
    const states: (string | null)[] = [];
    for (const path of await pathsIn(input)) states.push(await stateOf(path));
    await output(toBytes(states));
  },

  read_base: async (_input, output) => output(await readBase()),
  write_base: async (input) => save('base', await buffer(input)),

  /** Gives the files of a plain folder that differ from the base, and keeps them for `diff_plain`. */
  async changes(input, output, stream) {
    const base: WorktreeBase | null = JSON.parse(String(await readBase()));
    const before = new Map(base?.files.flatMap(([path, state]) => (state === 'folder' ? [] : [[path, state]])));
    const listing: Buffer[] = [];
    await running(() => script('list_plain'))(input, async (bytes) => void listing.push(bytes), stream);
    const present = Buffer.concat(listing).toString().split('\0');
    const changed: string[] = [];
    for (const path of new Set([...before.keys(), ...present.filter((each) => each !== '' && !each.endsWith('/'))])) {
      if ((await stateOf(path)) !== before.get(path)) changed.push(path);
    }
    await save('changes', Buffer.from(changed.map((path) => `${path}\0`).join('')));
    await output(toBytes(changed));
  },

  /** Takes the address, and perhaps a ref. */
  async clone(input, output, stream) {
    const args = await pathsIn(input);
    await running(() => script('clone', ...args))(input, output, stream);
  },

  follow_head: running(() => script('follow_head')),
  snapshot: running(() => script('snapshot')),
  pack: running(() => script('pack')),
  diff_git: running(() => script('diff_git')),
  diff_work: running(() => script('diff_work')),
  diff_plain: running(() => script('diff_plain', stateFile('changes'))),
};

export const worktree: Service<'worktree'> = async ({ step }, stream) => {
  await STEPS[step](bytesOf(stream), (bytes) => stream.send(bytes), stream);
  return {};
};
