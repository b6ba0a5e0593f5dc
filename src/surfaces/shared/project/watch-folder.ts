import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { RigyardError } from '../../../plugin/index.js';
import { lookAt, type SavedFile } from '../../../plugin/project.js';
import { FolderEvents } from './folder-events.js';
import type { FolderScan } from './folder-scan.js';
import { gitIn, gitPath, headOf } from './git.js';
import { stampOf, withScan } from './host-side.js';
import type { HostFolder } from './rig-side.js';
import { SavedFiles } from './saved-files.js';

/** For a program that changes several files, or one in several steps. */
const SETTLE_MS = 50;
/** If the host has no more watches to give. */
const POLL_MS = 2000;

/** With the files that were saved, or with nothing if only a whole sync will do. */
type OnChange = (saved?: SavedFile[]) => Promise<void>;

/** What a sync takes from each repository beside its files: its head, what it tracks, and what it is told to ignore. */
async function markOfGit({ folder, signal }: HostFolder, gitFolders: Map<string, string>): Promise<string> {
  const hash = createHash('sha1');
  for (const [path, own] of gitFolders) {
    const git = gitIn(join(folder, path), signal);
    const [head, tracked] = await Promise.all([headOf(git), git.bytes(['ls-files', '-z', '-t'])]);
    hash.update(JSON.stringify([head, lookAt(join(own, 'info/exclude'))?.ctimeMs])).update(tracked);
  }
  return hash.digest('hex');
}

function markOfFiles({ entries }: FolderScan): string {
  const hash = createHash('sha1');
  for (const entry of entries) hash.update(`${entry.name}\0${entry.stats.isDirectory() ? '' : stampOf(entry)}\0`);
  return hash.digest('hex');
}

/** Git also calls a folder ignored while all that it holds is. A file that is not ignored may come there later. */
async function watchFoldersOfIgnored({ folder }: HostFolder, scan: FolderScan, events: FolderEvents): Promise<void> {
  const folders = scan.leftOut.ignored.filter((name) => lookAt(join(folder, name))?.isDirectory());
  const byRule = await scan.noteIgnored(folders);
  for (const name of folders) if (!byRule.has(name)) events.watchFolder(name);
}

async function watchRepositories(
  host: HostFolder,
  scan: FolderScan,
  events: FolderEvents,
): Promise<Map<string, string>> {
  const gitFolders = new Map<string, string>();
  for (const path of scan.repositories) {
    const own = await gitPath(gitIn(join(host.folder, path), host.signal), '.');
    for (const name of ['', 'logs', 'info']) events.watchGitFolder(join(own, name));
    gitFolders.set(path, own);
  }
  return gitFolders;
}

/** Passes on saved files until a change needs a new scan. */
async function followSaves(
  { folder, signal }: HostFolder,
  scan: FolderScan,
  events: FolderEvents,
  onChange: OnChange,
  hasGitMoved: () => Promise<boolean>,
): Promise<void> {
  const files = new SavedFiles(folder, scan, (name) => events.watchFolder(name));
  while (!events.isBlind) {
    await events.any(signal);
    await sleep(1, undefined, { signal });
    const { paths, git, unnamed } = events.take();
    if ([...paths].some((path) => files.isMidSave(path))) await sleep(SETTLE_MS, undefined, { signal });
    // A path may go while it is looked at.
    const saved = unnamed ? undefined : await files.among([...paths]).catch(() => undefined);
    if (!saved) return;
    if (saved.length > 0) await onChange(saved);
    if (git && (await hasGitMoved())) return;
  }
}

/** Calls `onChange` at once, and again whenever a sync would have something to do. It ends only by throwing. */
export async function watchFolder(host: HostFolder, onChange: OnChange): Promise<never> {
  const { folder, signal } = host;
  for (let polled: string | undefined; ; ) {
    if (!lookAt(`${folder}/`)) throw new RigyardError('not_found', `The folder ${folder} is gone.`);
    using events = new FolderEvents(folder);
    let isScanned = false;
    const follow = async (scan: FolderScan): Promise<void> => {
      await watchFoldersOfIgnored(host, scan, events);
      const gitFolders = await watchRepositories(host, scan, events);
      const gitMark = await markOfGit(host, gitFolders);
      const mark = events.isBlind ? gitMark + markOfFiles(scan) : undefined;
      isScanned = true;
      if (mark === undefined || mark !== polled) await onChange();
      polled = mark;
      const hasGitMoved = async (): Promise<boolean> => (await markOfGit(host, gitFolders).catch(() => '')) !== gitMark;
      await followSaves(host, scan, events, onChange, hasGitMoved);
    };
    await withScan(
      host,
      () => false,
      follow,
      (name) => events.watchFolder(name),
    ).catch((error: unknown) => {
      // A folder may go while it is scanned, and then the next scan succeeds.
      if (isScanned || signal.aborted || !events.hasAny) throw error;
    });
    await sleep(events.isBlind ? POLL_MS : SETTLE_MS, undefined, { signal });
  }
}
