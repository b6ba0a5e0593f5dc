import { opendir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { runProgram } from './programs.js';
import { withSubordinateIds } from './user-namespace.js';
import { errnoOf } from '../protocol/errors.js';

/** Node's own `rm` starts on all entries at once, and so fills the event loop and the few threads that all file work shares. */
const MAX_ENTRIES_IN_PROCESS = 100;

async function isSmall(path: string): Promise<boolean> {
  const folders = [path];
  let entries = 0;
  for (const folder of folders) {
    for await (const entry of await opendir(folder)) {
      if (++entries > MAX_ENTRIES_IN_PROCESS) return false;
      if (entry.isDirectory()) folders.push(join(folder, entry.name));
    }
  }
  return true;
}

/** Removes a folder of any size, even one in which a guest or an image left folders that their owner may not enter. */
export async function removeTree(path: string): Promise<void> {
  try {
    if (await isSmall(path).catch(isAbsentOrFile)) await rm(path, { recursive: true, force: true });
    else await runProgram('rm', ['-rf', '--', path]);
  } catch {
    // Both stop at such a folder, and Node's also at a path longer than the system's limit.
    await runProgram('chmod', ['-R', 'u+rwX', path], { allow: [1] });
    await runProgram('rm', ['-rf', '--', path]).catch(async (error: unknown) => {
      // A jail's other users have left files there.
      const [program, ...args] = withSubordinateIds();
      await runProgram(program, [...args, 'rm', '-rf', '--', path]).catch(() => Promise.reject(error));
    });
  }
}

function isAbsentOrFile(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR'].includes(errnoOf(error) ?? '');
}
