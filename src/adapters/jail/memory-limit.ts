// A jail's memory is limited by a cgroup of version 2, below the one that the host has given to the server.
import { constants } from 'node:fs';
import { access, mkdir, readdir, readFile, rmdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runProgram } from '../../plugin/programs.js';
import { errnoOf } from '../../protocol/errors.js';
import type { Keeper } from '../machines/keeper.js';

const ROOT = '/sys/fs/cgroup';
/** A cgroup that hands a controller to its children can hold no process itself, so those move to this child. */
const SERVER = 'rigyard-server';
/** In a keeper's folder, this names the machine's cgroup. The next server may run in another. */
const RECORD = 'cgroup';
const TRIES = 100;
const RETRY_MS = 20;

type Machine = Pick<Keeper, 'id' | 'folder' | 'end'>;

const wordsIn = async (path: string): Promise<string[]> => (await readFile(path, 'utf8')).split(/\s+/).filter(Boolean);

function allow(...codes: string[]): (error: unknown) => void {
  return (error) => {
    if (!codes.includes(errnoOf(error) ?? '')) throw error;
  };
}

/** systemd starts more processes in a service's cgroup, and could not once that had children, unless it expects them. */
async function isKeptBySystemd(cgroup: string): Promise<boolean> {
  if (!cgroup.endsWith('.service')) return false;
  const manager = /\/user@\d+\.service\//.test(cgroup) ? ['--user'] : [];
  return (
    (await runProgram('systemctl', [...manager, 'show', '-p', 'Delegate', basename(cgroup)])).trim() !== 'Delegate=yes'
  );
}

/** The folder of this process's cgroup, if it may make children there that have a limit on memory. It changes nothing. */
export async function findDelegatedCgroup(): Promise<string | undefined> {
  try {
    const [, path] = /^0::(\/.*)$/m.exec(await readFile('/proc/self/cgroup', 'utf8')) ?? [];
    if (path === undefined) return undefined;
    const cgroup = join(ROOT, basename(path) === SERVER ? dirname(path) : path);
    if (!(await wordsIn(join(cgroup, 'cgroup.controllers'))).includes('memory')) return undefined;
    for (const name of ['.', 'cgroup.procs', 'cgroup.subtree_control'])
      await access(join(cgroup, name), constants.W_OK);
    return (await isKeptBySystemd(cgroup)) ? undefined : cgroup;
  } catch {
    return undefined; // The host has version 1, or has delegated nothing.
  }
}

/** Lets the children of a delegated cgroup have limits. Safe to repeat. */
export async function handOnMemory(cgroup: string): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await writeFile(join(cgroup, 'cgroup.subtree_control'), '+memory');
    } catch (error) {
      if (errnoOf(error) !== 'EBUSY' || tries === TRIES) throw error;
    }
    await mkdir(join(cgroup, SERVER), { recursive: true });
    for (const pid of await wordsIn(join(cgroup, 'cgroup.procs')))
      await writeFile(join(cgroup, SERVER, 'cgroup.procs'), pid).catch(allow('ESRCH'));
  }
}

/** Gives the words that run a command under that limit. */
export async function limitMemory(delegated: string, { id, folder }: Machine, bytes: number): Promise<string[]> {
  const cgroup = join(delegated, `rigyard-${id}`);
  await writeFile(join(folder, RECORD), cgroup);
  // The jail runs one level down, so the limit lies outside its cgroup namespace.
  await mkdir(join(cgroup, 'jail'), { recursive: true });
  await writeFile(join(cgroup, 'memory.max'), String(bytes));
  // A kernel may not account for swap.
  await writeFile(join(cgroup, 'memory.swap.max'), '0', { flag: 'r+' }).catch(allow('ENOENT'));
  return ['sh', '-c', 'echo 0 >"$0" && exec "$@"', join(cgroup, 'jail/cgroup.procs')];
}

async function removeWithChildren(cgroup: string): Promise<void> {
  for (const entry of await readdir(cgroup, { withFileTypes: true }))
    if (entry.isDirectory()) await removeWithChildren(join(cgroup, entry.name));
  await rmdir(cgroup);
}

/** Ends a machine that has a cgroup, and removes that. An empty cgroup costs little, so one that will not go is left. */
export async function removeCgroup(machine: Machine): Promise<void> {
  const cgroup = await readFile(join(machine.folder, RECORD), 'utf8').catch(() => '');
  if (basename(cgroup) !== `rigyard-${machine.id}`) return;
  await machine.end();
  for (let tries = 0; tries < TRIES; tries++) {
    const code = await removeWithChildren(cgroup).catch(errnoOf);
    // The kernel takes a moment to end the jail's last processes.
    if (code !== 'EBUSY') return;
    await sleep(RETRY_MS);
  }
}
