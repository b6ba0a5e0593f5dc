import { buffer } from 'node:stream/consumers';
import { type ProgramOptions, programOutput } from '../../../plugin/index.js';

type Options = Pick<ProgramOptions, 'allow' | 'input'>;

export interface Git {
  (args: string[], options?: Options): Promise<string>;
  lines(args: string[], options?: Options): Promise<string[]>;
  bytes(args: string[], options?: Options): Promise<Buffer>;
  /** For output of any size. */
  output(args: string[], options?: Options): AsyncIterable<Buffer>;
  with(variables: Record<string, string>): Git;
}

/**
 * A repository may belong to another user than the server's, so nothing that its config names may run: no file monitor,
 * no hook, and no fetch of a missing object. An index that is made here stands alone.
 */
const CONFIG = [
  'safe.directory=*',
  'core.fsmonitor=false',
  'core.hooksPath=/dev/null',
  'core.splitIndex=false',
  'index.sparse=false',
].flatMap((each) => ['-c', each]);

function environment(variables: Record<string, string>): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^GIT_(?!CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$)/.test(name),
  );
  const own = { GIT_OPTIONAL_LOCKS: '0', GIT_ALLOW_PROTOCOL: 'none', GIT_NO_REPLACE_OBJECTS: '1' };
  return { ...Object.fromEntries(inherited), ...own, ...variables };
}

/** Runs git in a folder. */
export function gitIn(cwd: string, signal: AbortSignal, variables: Record<string, string> = {}): Git {
  const env = environment(variables);
  const output: Git['output'] = (args, options) =>
    programOutput('git', [...CONFIG, ...args], { ...options, cwd, env, signal });
  const bytes: Git['bytes'] = (args, options) => buffer(output(args, options));
  const text = async (args: string[], options?: Options): Promise<string> =>
    String(await bytes(args, options)).replace(/\n$/, '');
  return Object.assign(text, {
    output,
    bytes,
    lines: async (args: string[], options?: Options) => (await text(args, options)).split('\n').filter(Boolean),
    with: (more: Record<string, string>) => gitIn(cwd, signal, { ...variables, ...more }),
  });
}

/** The entries of output that was asked for with `-z`. */
export function entriesOf(output: string): string[] {
  return output.split('\0').filter(Boolean);
}

export const asLines = (lines: Iterable<string>): string => Array.from(lines, (line) => `${line}\n`).join('');

/** Makes a repository with none of the host's templates, and so no hook. */
export function initRepository(git: Git, format: string, ...flags: string[]): Promise<string> {
  return git(['-c', 'init.defaultRefFormat=files', 'init', '-q', '--template=', `--object-format=${format}`, ...flags]);
}

export async function commitOf(git: Git, name: string): Promise<string | null> {
  return (await git(['rev-parse', '-q', '--verify', `${name}^{commit}`], { allow: [1] })) || null;
}

export interface Head {
  head: string | null;
  branch: string | null;
}

export async function headOf(git: Git): Promise<Head> {
  const [head, branch] = await Promise.all([
    commitOf(git, 'HEAD'),
    git(['symbolic-ref', '-q', 'HEAD'], { allow: [1] }),
  ]);
  return { head, branch: branch || null };
}

/** Where a repository keeps one of its own files or folders. */
export const gitPath = (git: Git, name: string): Promise<string> =>
  git(['rev-parse', '--path-format=absolute', '--git-path', name]);

/** A partial clone lacks some objects, and fetches each when it needs it. */
export async function isPartialClone(git: Git): Promise<boolean> {
  const keys = '^(remote\\..*\\.promisor|extensions\\.partialclone)$';
  return (await git(['config', '--get-regexp', keys], { allow: [1] })) !== '';
}

/** A folder's path within the repository that holds it, with a slash at its end. Empty for a top, and undefined for none. */
export async function placeInRepository(folder: string, signal: AbortSignal): Promise<string | undefined> {
  const said = await gitIn(folder, signal)(['rev-parse', '--is-inside-work-tree', '--show-prefix'], { allow: [128] });
  return said.startsWith('true\n') ? said.slice('true\n'.length) : undefined;
}
