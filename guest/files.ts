import { constants, lstatSync, readdirSync, readlinkSync, type Stats, statSync } from 'node:fs';
import { chmod, open, realpath, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { bytesOf, LinkError } from '../src/protocol/link.js';
import { lookUpAccount } from './accounts.js';
import { sendFile, writeNewFile } from './file-blocks.js';
import { installDraft } from './install-draft.js';
import { giveTo, makeFolder, type Owner } from './ownership.js';
import { guestPath } from './processes.js';
import type { Services } from './service.js';
import { session } from './session.js';

let uploads = 0;

function requireFile(stats: Stats, path: string): void {
  if (!stats.isFile()) throw new LinkError(stats.isDirectory() ? 'EISDIR' : 'ENOTFILE', path);
}

function describe(root: string, name: string): { name: string; type: string; [field: string]: unknown } {
  const path = join(root, name);
  // A name that is not UTF-8 cannot be looked up again.
  const stats = lstatSync(path, { throwIfNoEntry: false });
  const type = stats?.isFile()
    ? 'file'
    : stats?.isDirectory()
      ? 'directory'
      : stats?.isSymbolicLink()
        ? 'symlink'
        : 'other';
  const target = type === 'symlink' ? readlinkSync(path) : undefined;
  return { name, type, size: stats?.size ?? 0, mode: (stats?.mode ?? 0) & 0o7777, target };
}

/** Writes a draft beside the file first, so that an upload that breaks off leaves the old content. */
async function replaceContent(
  path: string,
  content: AsyncIterable<Buffer>,
  mode: number,
  owner: Owner | undefined,
): Promise<void> {
  const draft = join(dirname(path), `.rigyard-upload-${++uploads}`);
  try {
    await writeNewFile(draft, content);
    giveTo(owner, draft);
    await chmod(draft, mode);
    await installDraft(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

export const fileServices: Services<'file.read' | 'file.write' | 'file.list'> = {
  async 'file.read'(request, stream) {
    const path = guestPath(request.path);
    // Opening a FIFO would otherwise block.
    const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const stats = await file.stat();
      requireFile(stats, path);
      await stream.sendMessage({ size: stats.size, mode: stats.mode & 0o777 });
      await sendFile(file, stats.size, (bytes) => stream.send(bytes));
    } finally {
      await file.close();
    }
  },

  async 'file.write'(request, stream) {
    const named = guestPath(request.path);
    if (request.path.endsWith('/')) throw new LinkError('EISDIR', named);
    const old = statSync(named, { throwIfNoEntry: false });
    if (old) requireFile(old, named);
    const path = old ? await realpath(named) : named;
    const owner = makeFolder(dirname(path), session.user === undefined ? undefined : lookUpAccount(session.user));
    const mode = request.mode ?? old?.mode ?? 0o644;
    if (request.append) {
      await writeFile(path, bytesOf(stream), { flag: 'a' });
      if (!old) giveTo(owner, path);
      if (mode !== old?.mode) await chmod(path, mode);
    } else await replaceContent(path, bytesOf(stream), mode, owner);
    return { size: statSync(path).size };
  },

  'file.list'(request) {
    const root = guestPath(request.path);
    const entries: ReturnType<typeof describe>[] = [];
    let truncated = false;
    let folders = [''];
    // Level by level, so that a cut listing still shows the top.
    for (let depth = 0; depth < request.depth && !truncated; depth++) {
      const start = entries.length;
      for (const folder of folders) {
        const names = readdirSync(join(root, folder)).sort();
        const room = request.max_entries - entries.length;
        entries.push(...names.slice(0, room).map((name) => describe(root, join(folder, name))));
        truncated = names.length > room;
        if (truncated) break;
      }
      folders = entries
        .slice(start)
        .flatMap(({ name, type }) => (type === 'directory' && name !== '.git' ? [name] : []));
    }
    return { entries: entries.sort((a, b) => (a.name < b.name ? -1 : 1)), truncated };
  },
};
