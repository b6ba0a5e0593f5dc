import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { removeTree } from '../../../plugin/index.js';

const SWEEPER = fileURLToPath(new URL('../../../../assets/machine/sweep-folder.sh', import.meta.url));

/** A folder for the length of some work. It can hold a project's whole history, so it goes even after a kill. */
export async function withScratch<T>(purpose: string, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = join(tmpdir(), `rigyard-${purpose}-${randomBytes(12).toString('hex')}`);
  const sweeper = spawn('/bin/sh', [SWEEPER, folder], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  await once(sweeper, 'spawn');
  try {
    await mkdir(folder, { mode: 0o700 });
    return await work(folder);
  } finally {
    await removeTree(folder).finally(() => sweeper.kill('SIGKILL'));
  }
}
