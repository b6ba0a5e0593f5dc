import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import { copyFile, lstat, mkdir, readdir, readFile, readlink, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { removeTree } from '../../../plugin/index.js';
import { asFile, type FileChange, onDisk } from '../../../plugin/project.js';
import type { HostPaths } from './host-paths.js';
import type { HostFolder } from './rig-side.js';

/** A journal goes when it is this old, and this many others are newer. */
const KEPT_MS = 30 * 86_400_000;
const KEPT_COUNT = 50;

/** A path's state in the rig when it was last applied, the host's before the first time, and the one that both had agreed on. */
type Applied = [path: string, inRig: string | null, onHost: string | null, agreed: string | null];

function journalFolder({ folder, privateFolders }: HostFolder, rigId: string): string {
  const name = `${rigId}-${createHash('sha1').update(folder).digest('hex').slice(0, 8)}`;
  return join(privateFolders[0] ?? tmpdir(), 'applied', name);
}

function readApplied(journal: string): Promise<Applied[]> {
  return readFile(join(journal, 'applied.json'), 'utf8')
    .then(JSON.parse)
    .catch(() => []);
}

/** Tells whether a version of the rig's has been merged into the host's file since the two last agreed. */
export async function mergedVersions(
  host: HostFolder,
  rigId: string | undefined,
): Promise<(path: string, inRig: string | null, agreed: string | null) => boolean> {
  const all = rigId === undefined ? [] : await readApplied(journalFolder(host, rigId));
  const applied = new Map(all.map((each) => [each[0], each]));
  return (path, inRig, agreed) => {
    const [, taken, , base] = applied.get(path) ?? [];
    return taken === inRig && base === asFile(agreed);
  };
}

/** What applying one rig's work has done to one folder: which versions it took, and copies of the files that it replaced. */
export class ApplyJournal {
  /** Where the copies of this run are. */
  readonly copies: string;
  hasCopies = false;
  private readonly applied: Map<string, Applied>;

  private constructor(
    private readonly folder: string,
    private readonly paths: HostPaths,
    applied: Applied[],
  ) {
    this.applied = new Map(applied.map((each) => [each[0], each]));
    this.copies = join(folder, new Date().toISOString().replaceAll(/[-:]/g, ''));
  }

  /** If the host has undone all that was applied, the work counts as never applied. */
  static async open(paths: HostPaths, rigId: string): Promise<ApplyJournal> {
    const folder = journalFolder(paths.host, rigId);
    const applied = await readApplied(folder);
    for (const [path, , onHost] of applied)
      if (asFile(await paths.stateOf(path)) !== onHost) return new ApplyJournal(folder, paths, applied);
    return new ApplyJournal(folder, paths, []);
  }

  /**
   * The version from which to merge, unless a sync has agreed on another since. One that the rig does not know of was lost
   * in a rewind, and stays on the host.
   */
  lastApplied({ path, before, after, earlier = [] }: FileChange): string | null | undefined {
    const [, state, , agreed] = this.applied.get(path) ?? [];
    if (state === undefined || agreed !== asFile(before)) return undefined;
    return state === null || state === asFile(after) || earlier.includes(state) ? state : undefined;
  }

  note({ path, before, after }: FileChange, onHost: string | null): void {
    const [, , first = onHost] = this.applied.get(path) ?? [];
    this.applied.set(path, [path, asFile(after), first, asFile(before)]);
  }

  /** Before the host's file there is replaced or removed. */
  async keepCopy(path: string): Promise<void> {
    const from = onDisk(this.paths.full(path));
    const to = join(this.copies, path);
    await mkdir(onDisk(dirname(to)), { recursive: true, mode: 0o700 });
    if ((await lstat(from)).isSymbolicLink()) await symlink(await readlink(from, 'buffer'), onDisk(to));
    else await copyFile(from, onDisk(to), constants.COPYFILE_FICLONE);
    this.hasCopies = true;
  }

  async save(): Promise<void> {
    if (this.applied.size === 0) return;
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeFile(join(this.folder, 'applied.json'), JSON.stringify([...this.applied.values()]));
    const all = dirname(this.folder);
    const dated = await Promise.all(
      (await readdir(all)).map(async (name) => ({ name, at: (await lstat(join(all, name))).mtimeMs })),
    );
    for (const { name, at } of dated.sort((a, b) => b.at - a.at).slice(KEPT_COUNT))
      if (at < Date.now() - KEPT_MS) await removeTree(join(all, name));
  }
}
