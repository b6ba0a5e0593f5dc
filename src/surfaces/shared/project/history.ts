import { existsSync } from 'node:fs';
import { appendFile, cp, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { entriesOf, type Git, gitIn, gitPath, initRepository, isPartialClone } from './git.js';
import { carriedConfig } from './git-config.js';
import { hasSecretName } from './secrets.js';

/** Not the stash, which can hold ignored files. */
const REFS = ['refs/heads', 'refs/tags', 'refs/remotes', 'refs/notes', 'refs/replace'];
const FILES = [
  'index',
  'shallow',
  'info/exclude',
  'info/attributes',
  'info/sparse-checkout',
  'MERGE_HEAD',
  'MERGE_MSG',
];

interface History {
  /** Secrets that are committed, and so can be read from the history. */
  committedSecrets: string[];
  hadCredentials: boolean;
}

async function copyRefs(source: Git, target: string): Promise<void> {
  const head = await source(['symbolic-ref', '-q', 'HEAD'], { allow: [1] });
  await writeFile(join(target, 'HEAD'), `${head ? `ref: ${head}` : await source(['rev-parse', 'HEAD'])}\n`);
  let packed = '';
  for (const line of await source.lines(['for-each-ref', '--format=%(objectname) %(refname) %(symref)', ...REFS])) {
    const [id, name = '', symbolic] = line.split(' ');
    if (symbolic) {
      await mkdir(dirname(join(target, name)), { recursive: true });
      await writeFile(join(target, name), `ref: ${symbolic}\n`);
    } else packed += `${id} ${name}\n`;
  }
  await writeFile(join(target, 'packed-refs'), packed);
}

/** Unstages the secrets, and keeps git from showing those that are committed as deleted. Gives the committed ones. */
async function hideSecrets(
  copy: Git,
  leftOut: readonly string[],
  isIncluded: (path: string) => boolean,
): Promise<string[]> {
  const inIndex = async (): Promise<string[]> =>
    entriesOf(await copy(['ls-files', '-z'])).filter(
      (path) => leftOut.includes(path) || (hasSecretName(path) && !isIncluded(path)),
    );
  const staged = await inIndex();
  if (staged.length === 0) return [];
  await copy(['--literal-pathspecs', 'reset', '-q', '--pathspec-from-file=-', '--pathspec-file-nul'], {
    input: staged.join('\0'),
  });
  const committed = await inIndex();
  await copy(['update-index', '--skip-worktree', '-z', '--stdin'], { input: committed.join('\0') });
  return committed;
}

/** A partial clone may lack only what such a pack refers to. These came from its remote, so they hold nothing private. */
async function copyPromisorPacks(from: string, to: string): Promise<void> {
  const names = await readdir(from);
  const isPromised = (name: string): boolean => names.includes(name.replace(/\.(pack|idx)$/, '.promisor'));
  for (const name of names.filter((each) => /\.(pack|idx|promisor)$/.test(each) && isPromised(each)))
    await cp(join(from, name), join(to, name), { dereference: true });
}

/**
 * Makes `target` a git folder that stands alone, with the repository's commits, branches and index. It is built, not
 * copied: a linked worktree's is in two places, and any can hold hooks, credentials and objects that nothing refers to.
 */
export async function rebuildHistory(
  folder: string,
  target: string,
  secrets: readonly string[],
  signal: AbortSignal,
  isIncluded: (path: string) => boolean,
): Promise<History> {
  const source = gitIn(folder, signal);
  const locate = (name: string): Promise<string> => gitPath(source, name);
  const format = await source(['rev-parse', '--show-object-format']);
  const copy = gitIn(dirname(target), signal);
  await initRepository(copy, format);
  const { text, hadCredentials } = await carriedConfig(source);
  await appendFile(join(target, 'config'), text);

  const alternates = join(target, 'objects/info/alternates');
  await writeFile(alternates, `${await locate('objects')}\n`);
  await copyRefs(source, target);
  const indexParts = (await readdir(dirname(await locate('index')))).filter((name) => name.startsWith('sharedindex.'));
  for (const name of [...FILES, ...indexParts]) {
    const path = await locate(name);
    if (existsSync(path)) await cp(path, join(target, name), { dereference: true });
  }

  const committedSecrets = await hideSecrets(copy, secrets, isIncluded);
  const merging = join(target, 'MERGE_HEAD');
  const isPartial = await isPartialClone(source);
  const options = ['-q', '--revs', '--all', '--indexed-objects', '--missing=allow-any', '--delta-base-offset'];
  if (isPartial) options.push('--exclude-promisor-objects');
  await copy(['pack-objects', ...options, '--non-empty', join(target, 'objects/pack/pack')], {
    input: existsSync(merging) ? await readFile(merging, 'utf8') : '',
  });
  await rm(alternates);
  if (isPartial) await copyPromisorPacks(await locate('objects/pack'), join(target, 'objects/pack'));
  return { committedSecrets, hadCredentials };
}
