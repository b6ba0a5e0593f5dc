import { chmod, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { runProgram } from '../../plugin/programs.js';
import { programPath } from '../host/find-program.js';
import { NOBODY } from '../jailers/jailer.js';
import { HOST_USER, type JailUsers, OTHER_USERS } from './jail-users.js';

const ROOT_INODE = '2';
const TYPE_BITS = 0o170000;
const FOLDER = 0o040000;
const FILE = 0o100000;
const LINK = 0o120000;
const SPECIAL_BITS = 0o7000;
/** A command that debugfs repeats, or an entry that it lists. A name can hold anything but a slash. */
const LISTED = /debugfs: ls -p <(\d+)>\n|\/(\d+)\/([0-7]+)\/(\d+)\/(\d+)\/([^/]*)\/\d*\/\n/g;

interface Entry {
  path: string;
  mode: number;
  uid: number;
  gid: number;
}

/** Asks by inode, so that no name from an image becomes part of a command. */
async function listDisk(disk: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (let folders = new Map([[ROOT_INODE, 'files']]); folders.size > 0; ) {
    const input = Array.from(folders.keys(), (inode) => `ls -p <${inode}>\n`).join('');
    const listing = await runProgram('debugfs', ['-f', '-', disk], { input, env: { PATH: programPath() } });
    const below = new Map<string, string>();
    let folder: string | undefined;
    for (const [, asked, inode = '', mode = '', uid, gid, name = ''] of listing.matchAll(LISTED)) {
      if (asked) folder = folders.get(asked);
      // A name that is not UTF-8 cannot be looked up again.
      if (!folder || ['', '.', '..'].includes(name) || name.includes('\ufffd')) continue;
      const entry = { path: `${folder}/${name}`, mode: Number.parseInt(mode, 8), uid: Number(uid), gid: Number(gid) };
      if ((entry.mode & TYPE_BITS) === FOLDER) below.set(inode, entry.path);
      if ([FOLDER, FILE, LINK].includes(entry.mode & TYPE_BITS)) entries.push(entry);
    }
    folders = below;
  }
  return entries;
}

/** The commands that put back what `rdump` drops, each with its paths. Owners come first, since `chown` clears set-id bits. */
function repairs(entries: readonly Entry[], users: JailUsers | undefined): Map<string, string[]> {
  const commands = new Map<string, string[]>();
  const add = (command: string, path: string): void => {
    if (!commands.has(command)) commands.set(command, []);
    commands.get(command)?.push(path);
  };
  const onHost = (id: number): number => users?.hostIdOf?.(id) ?? id;
  for (const { path, uid, gid } of users ? entries : [])
    if (uid + gid > 0 && Math.max(uid, gid) <= OTHER_USERS) add(`chown -h ${onHost(uid)}:${onHost(gid)}`, path);
  for (const { path, mode } of entries)
    if (mode & SPECIAL_BITS && (mode & TYPE_BITS) !== LINK) add(`chmod ${(mode & 0o7777).toString(8)}`, path);
  return commands;
}

/**
 * Unpacks a disk into `files` in that folder. Without `users`, all belong to the jail's one user: an overlay cannot copy
 * up what another owns.
 */
export async function unpackDisk(disk: string, folder: string, users: JailUsers | undefined): Promise<void> {
  const options = { cwd: folder, env: { PATH: programPath() } };
  // Some of the files are set-uid.
  await chmod(folder, 0o700);
  await mkdir(join(folder, 'files'));
  await runProgram('debugfs', ['-R', 'rdump / files', disk], options);
  await runProgram('chmod', ['755', 'files'], options);
  if (HOST_USER === 0) await runProgram('chown', ['-hR', `${NOBODY}:${NOBODY}`, 'files'], options);
  for (const [command, paths] of repairs(await listDisk(disk), users)) {
    const [program, ...args] = [...(users && !users.hostIdOf ? users.enter : []), 'xargs', '-0'];
    await runProgram(program, [...args, ...command.split(' ')], { ...options, input: paths.join('\0') });
  }
}
