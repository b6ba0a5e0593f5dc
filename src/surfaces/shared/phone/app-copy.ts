import { existsSync } from 'node:fs';
import { cp, lstat, mkdir, open, readdir, readlink, realpath } from 'node:fs/promises';
import { isAbsolute, join, resolve, sep } from 'node:path';
import {
  type ActionContext,
  type ActionIo,
  formatSize,
  LIMITS,
  type Neighbour,
  RigyardError,
} from '../../../plugin/index.js';

const invalid = (detail: string, said?: string): RigyardError => new RigyardError('invalid', `path: ${detail}`, said);
const tooLarge = (): RigyardError =>
  new RigyardError(
    'too_large',
    `path: an app can have at most ${formatSize(LIMITS.appBytes)}, in ${LIMITS.appFiles} files.`,
  );
const ODD_FILE = 'the app holds something that is not a file, a folder or a link.';

export const isUnder = (path: string, root: string): boolean => (path + sep).startsWith(join(root, sep));

/** Gives a function that counts one more file, and says whether all are still within the limits. */
function tally(): (bytes: number) => boolean {
  let total = 0;
  let files = 0;
  return (bytes) => (total += bytes) <= LIMITS.appBytes && ++files <= LIMITS.appFiles;
}

export async function copyFromWorktree(
  worktree: string,
  path: string,
  copy: string,
  isBundle: boolean,
  { rig, signal }: ActionContext,
): Promise<void> {
  const named = resolve(worktree, path);
  const real = await realpath(named).catch(() => undefined);
  const isPrivate = (each: string): boolean => rig.privateFolders.some((folder) => isUnder(each, folder));
  // Outside the worktree, the answer does not say whether a path exists.
  if (!isUnder(real ?? named, worktree) || isPrivate(real ?? named)) {
    const detail =
      'path: an app is installed only from the terminal rig or the worktree, and this is in neither, or is a link that leaves the worktree.';
    throw new RigyardError('forbidden', detail);
  }
  if (real === undefined) throw new RigyardError('not_found', 'There is no such file.');
  if ((await lstat(real)).isDirectory() !== isBundle)
    throw invalid(isBundle ? 'an .app is a folder.' : 'an .apk is a file.');

  const fits = tally();
  const filter = async (each: string): Promise<boolean> => {
    signal.throwIfAborted();
    const found = await lstat(each);
    if (!(found.isFile() || found.isDirectory() || found.isSymbolicLink()) || isPrivate(each)) throw invalid(ODD_FILE);
    if (!fits(found.size)) throw tooLarge();
    return true;
  };
  await cp(real, copy, { recursive: true, verbatimSymlinks: true, filter });
  if ((await lstat(copy)).isSymbolicLink()) throw invalid('it changed while it was read.');
}

async function* nothing(): AsyncGenerator<Buffer> {}
const UNHEARD: ActionIo = { input: nothing(), output: async () => {} };

async function fetchFile(neighbour: Neighbour, path: string, copy: string): Promise<void> {
  const file = await open(copy, 'w');
  let size = 0;
  const output: ActionIo['output'] = async (_channel, bytes) => {
    if ((size += bytes.length) > LIMITS.appBytes) throw tooLarge();
    await file.appendFile(bytes);
  };
  await neighbour.act({ action: 'get_file', path }, { ...UNHEARD, output }).finally(() => file.close());
}

async function unpack(file: string, folder: string): Promise<void> {
  const { extract } = await import('tar');
  const fits = tally();
  let fault: RigyardError | undefined;
  await mkdir(folder);
  const refuse = (said: unknown): void => {
    fault ??= invalid('the app holds a link that leaves it, or is damaged.', String(said));
  };
  // It writes through no link, and to no place outside its folder. With `strict`, it would fail while it still writes.
  const unpacking = extract({
    file,
    cwd: folder,
    preserveOwner: false,
    chmod: false,
    onwarn: (_code, message) => refuse(message),
    filter(_path, entry) {
      if (!('type' in entry && ['File', 'Directory', 'SymbolicLink', 'Link'].includes(entry.type)))
        fault ??= invalid(ODD_FILE);
      if (!fits(entry.size)) fault ??= tooLarge();
      return !fault;
    },
  });
  await unpacking.catch(refuse);
  if (fault) throw fault;
}

export async function copyFromRig(
  neighbour: Neighbour,
  path: string,
  copy: string,
  isBundle: boolean,
  actionId: string,
): Promise<void> {
  if (!isBundle) return fetchFile(neighbour, path, copy);
  await neighbour.act({ action: 'get_file', path: `${path}/Info.plist` }, UNHEARD);
  const archive = `/var/tmp/${actionId}.tar`;
  try {
    const argv = ['tar', '-cf', archive, '-C', isAbsolute(path) ? path : `./${path}`, '.'];
    const { exit_code } = await neighbour.act({ action: 'exec', argv }, UNHEARD);
    if (exit_code !== 0) throw new RigyardError('action_failed', 'tar could not pack the app in the terminal rig.');
    await fetchFile(neighbour, archive, `${copy}.tar`);
  } finally {
    await Promise.allSettled([neighbour.act({ action: 'exec', argv: ['rm', '-f', archive] }, UNHEARD)]);
  }
  await unpack(`${copy}.tar`, copy);
}

/** A simulator's files are the Mac's, so a link out of an app would reach those. */
export async function checkBundle(copy: string): Promise<void> {
  const root = await realpath(copy);
  const check = async (folder: string): Promise<void> => {
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) await check(path);
      if (!entry.isSymbolicLink()) continue;
      const target = await readlink(path);
      const stays = !isAbsolute(target) && isUnder(await realpath(path).catch(() => ''), root);
      if (!stays) throw invalid('the app holds a link that leaves it, or leads nowhere.', path.slice(root.length + 1));
    }
  };
  await check(root);
  if (!existsSync(join(root, 'Info.plist'))) throw invalid('this folder has no Info.plist, so it is not an app.');
}
