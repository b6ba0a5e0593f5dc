import { pipeline, Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { treeIn } from '../../src/protocol/file-state.js';
import type { DriverHost } from '../../src/protocol/guest-driver.js';
import { returnToOwner } from './git-owner.js';

export interface GitOptions {
  input?: string | Buffer | AsyncIterable<Buffer>;
  env?: Record<string, string>;
  /** Exit statuses, beside 0, that are no failure. */
  allow?: number[];
}

const CONFIG = {
  'safe.directory': '*',
  'core.fsmonitor': 'false',
  'core.hooksPath': '/dev/null',
  'core.splitIndex': 'false',
  'core.safecrlf': 'false',
  'index.sparse': 'false',
};

/** Looking at a repository must neither change it, nor run its hooks, nor reach the network. */
const QUIET = Object.fromEntries([
  ...Object.entries(CONFIG).flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]),
  ['GIT_CONFIG_COUNT', String(Object.keys(CONFIG).length)],
  ['GIT_OPTIONAL_LOCKS', '0'],
  ['GIT_NO_REPLACE_OBJECTS', '1'],
  ['GIT_ALLOW_PROTOCOL', 'none'],
]);

/** The commands here that write in a repository. `status` may run a filter that does. */
const WRITERS = [
  'add',
  'commit-tree',
  'config',
  'index-pack',
  'read-tree',
  'status',
  'symbolic-ref',
  'update-index',
  'update-ref',
  'write-tree',
];

/** Git matches each entry against each path that it is given, so past this many it is quicker to list all. */
const MAX_PATHSPECS = 100;

/** Git in one folder, for the length of one step. */
export class Git {
  constructor(
    private readonly host: DriverHost,
    private readonly signal: AbortSignal,
    readonly folder: string,
    private readonly env: Record<string, string>,
  ) {}

  /** A damaged repository fails, where git would otherwise take the one above it. */
  static at(host: DriverHost, signal: AbortSignal, folder: string, gitFolder = `${folder}/.git`): Git {
    return new Git(host, signal, folder, { ...QUIET, GIT_DIR: gitFolder, GIT_WORK_TREE: folder });
  }

  with(env: Record<string, string>, folder = this.folder): Git {
    return new Git(this.host, this.signal, folder, { ...this.env, GIT_WORK_TREE: folder, ...env });
  }

  async *output(args: string[], { input = '', env, allow = [] }: GitOptions = {}): AsyncGenerator<Buffer> {
    const { signal } = this;
    signal.throwIfAborted();
    const began = Date.now();
    const child = this.host.spawn('git', args, { cwd: this.folder, env: { ...this.env, ...env } });
    const ended = new Promise<unknown>((resolve) => child.once('error', resolve).once('close', resolve));
    const { pid, stdin, stdout, stderr } = child;
    if (pid === undefined || !stdin || !stdout || !stderr) throw await ended;
    const kill = (): void => {
      try {
        if (child.exitCode === null) process.kill(-pid, 'SIGKILL');
      } catch {
        // It ended meanwhile.
      }
      // A filter that has left git's group may hold the pipes.
      stdout.destroy();
    };
    signal.addEventListener('abort', kill);
    try {
      // A program that exits without reading its input says why itself.
      pipeline(Readable.from(input, { objectMode: false }), stdin, () => {});
      const said = text(stderr).catch(() => '');
      yield* stdout;
      const status = await ended;
      signal.throwIfAborted();
      if (status !== 0 && !allow.includes(Number(status))) throw new Error((await said).slice(-900));
    } finally {
      signal.removeEventListener('abort', kill);
      kill();
      if (this.env.GIT_DIR && WRITERS.includes(args[0] ?? '')) returnToOwner(this.env.GIT_DIR, began);
    }
  }

  bytes(args: string[], options?: GitOptions): Promise<Buffer> {
    return buffer(this.output(args, options));
  }

  async text(args: string[], options?: GitOptions): Promise<string> {
    return String(await this.bytes(args, options)).replace(/\n$/, '');
  }

  async lines(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.text(args, options)).split('\n').filter(Boolean);
  }

  /** A listing that has at least these paths, if they exist. */
  async about(paths: readonly string[], args: string[]): Promise<Buffer> {
    if (paths.length === 0) return Buffer.alloc(0);
    const isFew = paths.length <= MAX_PATHSPECS && paths.every((path) => path.isWellFormed());
    return this.bytes([...args, '--', ...(isFew ? paths : [])], { env: { GIT_LITERAL_PATHSPECS: '1' } });
  }

  /** At least these paths of a commit. */
  async entries(commit: string | null, paths: readonly string[]): Promise<Map<string, string>> {
    return commit === null ? new Map() : treeIn(await this.about(paths, ['ls-tree', '-r', '-z', commit]));
  }

  async commitOf(name: string | null): Promise<string | null> {
    if (name === null) return null;
    return (await this.text(['rev-parse', '-q', '--verify', `${name}^{commit}`], { allow: [1] })) || null;
  }

  async mergeBase(a: string, b: string): Promise<string | null> {
    return (await this.text(['merge-base', a, b], { allow: [1, 128] })) || null;
  }

  async isAncestor(ancestor: string | null, of: string | null): Promise<boolean> {
    return ancestor === null || (of !== null && (await this.mergeBase(ancestor, of)) === ancestor);
  }

  emptyTree(): Promise<string> {
    return this.text(['hash-object', '-t', 'tree', '/dev/null']);
  }

  /** Those of the ids whose objects it has. */
  async present(ids: Iterable<string>): Promise<string[]> {
    const input = Array.from(new Set(ids), (id) => `${id}\n`).join('');
    if (input === '') return [];
    return (await this.lines(['cat-file', '--batch-check=%(objectname)'], { input })).filter((id) => !id.includes(' '));
  }

  /** The contents of those of these objects that it has. */
  async *contents(ids: Iterable<string>): AsyncGenerator<[id: string, bytes: Buffer]> {
    const input = Array.from(ids, (id) => `${id}\n`).join('');
    if (input === '') return;
    let parts: Buffer[] = [];
    let held = 0;
    let needed = 1;
    for await (const bytes of this.output(['cat-file', '--batch'], { input })) {
      parts.push(bytes);
      if ((held += bytes.length) < needed) continue;
      let rest = Buffer.concat(parts);
      for (let end = rest.indexOf('\n'); end >= 0; end = rest.indexOf('\n')) {
        const [id = '', , size] = rest.toString('latin1', 0, end).split(' ');
        needed = size === undefined ? end + 1 : end + Number(size) + 2;
        if (rest.length < needed) break;
        if (size !== undefined) yield [id, rest.subarray(end + 1, needed - 1)];
        rest = rest.subarray(needed);
        needed = 1;
      }
      parts = [rest];
      held = rest.length;
    }
  }
}
