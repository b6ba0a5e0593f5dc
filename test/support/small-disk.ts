import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { listProcesses } from '../../src/adapters/host/process-table.js';
import { Keeper } from '../../src/adapters/machines/keeper.js';
import { scratch } from './folders.js';
import { Home } from './home.js';

const isRoot = process.getuid() === 0;
const UNSHARE = isRoot ? '-m' : '-rm';

/** It takes root, or user namespaces. */
export const CAN_MOUNT = spawnSync('unshare', [UNSHARE, 'mount', '-t', 'tmpfs', 'small', tmpdir()]).status === 0;

/** A home on a tmpfs of that size, in a mount namespace of its own. `path` is its name there. */
export async function homeOnSmallDisk(megabytes: number, settings: string) {
  const path = scratch();
  const script = `mount -t tmpfs -o size=${megabytes}m,mode=700 small "$0" && echo && exec cat`;
  const holder = spawn('unshare', [UNSHARE, 'sh', '-c', script, path], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const [mounted] = await Promise.race([once(holder.stdout, 'data'), once(holder, 'exit')]);
  if (!Buffer.isBuffer(mounted)) throw new Error('No tmpfs could be mounted.');
  const enter = ['-t', String(holder.pid), '-m', ...(isRoot ? [] : ['-U', '--preserve-credentials'])];
  const remount = (options: string) => execFileSync('nsenter', [...enter, 'mount', '-o', `remount,${options}`, path]);

  const folder = `/proc/${holder.pid}/root${path}`;
  const home = Object.assign(new Home(), { folder, prefix: ['nsenter', ...enter, 'env', `RIGYARD_HOME=${path}`] });
  home.configure(settings);
  onTestFinished(async () => {
    await home.stop();
    for (const { id, socketFolder } of await home.keepers()) {
      const keeper = new Keeper(join(folder, 'machines/qemu'), id);
      // A keeper's command line has the path as its server sees it.
      await Object.assign(keeper, { processes: processesOf(join(path, 'machines/qemu', id)) }).end();
      rmSync(socketFolder, { recursive: true, force: true });
    }
    holder.kill();
    if (home.log.includes('"level":50')) throw new Error(`The server logged a fault of its own:\n${home.log}`);
  });

  const filler = join(folder, 'filler');
  return {
    home,
    path,
    remount,
    fill: () => {
      try {
        for (;;) appendFileSync(filler, Buffer.alloc(1024 ** 2));
      } catch (error) {
        if (error.code !== 'ENOSPC') throw error;
      }
    },
    free: () => rmSync(filler),
  };
}

const processesOf = (folder: string) => async () =>
  listProcesses().filter((each) => each.commandLine().includes(folder));
