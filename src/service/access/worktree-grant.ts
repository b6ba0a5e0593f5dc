import { realpathSync } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { resolve, sep } from 'node:path';
import { forbidden, invalid } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';
import { may } from '../../protocol/rights.js';

function isUnder(path: string, root: string): boolean {
  return path === root || path.startsWith(root.endsWith(sep) ? root : root + sep);
}

function isWithin(realPath: string, root: string): boolean {
  try {
    return isUnder(realPath, realpathSync.native(root));
  } catch {
    // It does not exist, or the server may not look at it.
    return false;
  }
}

/** Whether the owner has granted the caller the folder of that real path. */
export function isGrantedFolder(caller: Principal, realPath: string, roots: readonly string[]): boolean {
  const granted = caller.worktree === null ? roots : [...roots, caller.worktree];
  return may(caller, 'grant_host') || granted.some((root) => isWithin(realPath, root));
}

/**
 * The real path of a host folder that the caller may copy into a rig. The owner may name any, and others only granted
 * ones.
 */
export async function grantedWorktree(caller: Principal, path: string, roots: readonly string[]): Promise<string> {
  const real = await realpath(path).catch(() => undefined);
  // Outside the roots, the answer does not say whether a path exists.
  if (!isGrantedFolder(caller, real ?? resolve(path), roots)) {
    throw forbidden(
      'worktree: the owner has not granted this folder. They can add it to [rigs] worktree_roots in settings.toml.',
    );
  }
  if (real === undefined || !(await stat(real)).isDirectory()) {
    throw invalid(`worktree: there is no folder ${path} on the server.`);
  }
  return real;
}
