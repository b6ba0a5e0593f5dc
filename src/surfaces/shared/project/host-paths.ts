import { realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { RigyardError } from '../../../plugin/index.js';
import { fileState, isWithin, linkTargetOf, lookAt, parentOf } from '../../../plugin/project.js';
import { gitIn, placeInRepository } from './git.js';
import type { HostFolder } from './rig-side.js';

/** A Mac ignores these in a name. */
const INVISIBLE = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;
/** Each spelling that some file system takes for `.git`. */
const GIT_FOLDER = /(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])/i;
const GIT_MODULES = /(^|[/\\])\.gitmodules[. ]*$/i;

/** Whether git would let a tree hold this path: it stays below the top, and out of any git folder. */
export function isPlainPath(path: string, state?: string | null): boolean {
  const visible = path.replaceAll(INVISIBLE, '');
  if (linkTargetOf(state) !== undefined && GIT_MODULES.test(visible)) return false;
  return !GIT_FOLDER.test(visible) && !path.includes('\0') && path.split('/').every((part) => !/^\.{0,2}$/.test(part));
}

/** The host's folder, as a place for a guest's paths. None of them is followed through a link. */
export class HostPaths {
  private constructor(
    readonly host: HostFolder,
    /** The folder's path within its repository, as `placeInRepository` gives it. */
    readonly place: string | undefined,
    private readonly barred: string[],
  ) {}

  static async of(host: HostFolder): Promise<HostPaths> {
    const { folder, signal, privateFolders } = host;
    if (!lookAt(`${folder}/`))
      throw new RigyardError(
        'not_found',
        `The folder ${folder} is gone. The work is kept: to bring it to another, run \`rigyard carry-back RIG DIR\`.`,
      );
    const place = await placeInRepository(folder, signal);
    // A git folder can have another name than .git.
    const asked = ['rev-parse', '--path-format=absolute', '--git-dir', '--git-common-dir'];
    const gitFolders = place === undefined ? [] : await gitIn(folder, signal).lines(asked);
    const inside = [...privateFolders, ...gitFolders].filter((each) => each !== folder && isWithin(each, folder));
    return new HostPaths(
      host,
      place,
      inside.map((each) => each.normalize().toLowerCase()),
    );
  }

  full(path: string): string {
    return join(this.host.folder, path);
  }

  allows(path: string, state?: string | null): boolean {
    return isPlainPath(path, state) && !this.isBarred(this.full(path));
  }

  /** Whether a link there, to that target, would stay within the folder. */
  allowsLink(path: string, target: string): boolean {
    // Where a part is a link itself, ".." behind it could lead anywhere.
    const climbsFirst = /^(\.\.?(\/+|$))*(?!(.*\/)?\.\.(\/|$))/s.test(target);
    const named = resolve(dirname(this.full(path)), target);
    let reached = named;
    try {
      reached = realpathSync(named);
    } catch {
      // It leads nowhere yet.
    }
    const isInside = (full: string): boolean =>
      isWithin(full, this.host.folder) && !this.isBarred(full) && !GIT_FOLDER.test(full.slice(this.host.folder.length));
    return climbsFirst && !target.startsWith('/') && isInside(named) && isInside(reached);
  }

  /** The topmost of the folders above a path that the host has as something else. */
  blockerOf(path: string): string | undefined {
    const parent = parentOf(path);
    if (parent === '') return undefined;
    return this.blockerOf(parent) ?? (lookAt(this.full(parent))?.isDirectory() === false ? parent : undefined);
  }

  async stateOf(path: string): Promise<string | null> {
    const stats = this.blockerOf(path) === undefined ? lookAt(this.full(path)) : undefined;
    return stats ? fileState(this.full(path), stats).catch(() => 'special') : null;
  }

  /** Only the host can have made a `.git`, so only then is the repository's config its own. */
  async isRepository(path: string): Promise<boolean> {
    if (path === '') return this.place === '';
    if (!this.allows(path) || this.blockerOf(`${path}/.git`) !== undefined || !lookAt(this.full(`${path}/.git`)))
      return false;
    return (await placeInRepository(this.full(path), this.host.signal)) === '';
  }

  private isBarred(full: string): boolean {
    const folded = full.replaceAll(INVISIBLE, '').normalize().toLowerCase();
    return this.barred.some((folder) => isWithin(folded, folder));
  }
}
