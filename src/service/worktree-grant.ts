import { realpath, stat } from 'node:fs/promises';
import { resolve, sep } from 'node:path';
import { RigyardError } from '../protocol/errors.js';
import type { Principal } from '../protocol/principal.js';

function isUnder(path: string, root: string): boolean {
  return path === root || path.startsWith(root.endsWith(sep) ? root : root + sep);
}

/** Undefined for a path that does not exist, or that the server may not look at. */
const realOrNothing = (path: string): Promise<string | undefined> => realpath(path).catch(() => undefined);

/** The real path of a host folder that the caller may have copied. The owner may name any; others, what the owner granted. */
export async function grantedWorktree(caller: Principal, path: string, roots: readonly string[]): Promise<string> {
  const real = await realOrNothing(path);
  if (caller.role !== 'owner') {
    const named = caller.worktree === null ? roots : [...roots, caller.worktree];
    const granted = (await Promise.all(named.map(realOrNothing))).filter((root) => root !== undefined);
    // Outside the roots, the answer does not say whether a path exists.
    if (!granted.some((root) => isUnder(real ?? resolve(path), root))) {
      throw new RigyardError(
        'forbidden',
        'worktree: the owner has not granted this folder. They can add it to [rigs] worktree_roots in settings.toml.',
      );
    }
  }
  if (real === undefined || !(await stat(real)).isDirectory()) {
    throw new RigyardError('invalid', `worktree: there is no folder ${path} on the server.`);
  }
  return real;
}
