import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { runProgram } from '../../plugin/programs.js';

/** Removes a folder, even one in which a guest or an image left folders that their owner may not enter. */
export async function removeTree(path: string): Promise<void> {
  try {
    await rm(path, { recursive: true, force: true });
  } catch {
    // Node's own stops at such a folder, and at a path longer than the system's limit.
    if (existsSync(path)) await runProgram('chmod', ['-R', 'u+rwX', path], { allow: [1] });
    await runProgram('rm', ['-rf', path]);
  }
}
