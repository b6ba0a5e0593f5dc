import { constants } from 'node:fs';
import { copyFile, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  asFile,
  blobHash,
  contentIdOf,
  type FileChange,
  MAX_ORIGINAL_BYTES,
  onDisk,
  READ_PLAIN_FILE,
} from '../../../plugin/project.js';
import { type Git, gitIn } from './git.js';
import type { HostPaths } from './host-paths.js';
import type { Archive } from './work-archive.js';

/** What one of the rig's changes comes to, given what the host has there now. */
export interface Merged extends FileChange {
  onHost: string | null;
  /** `present`: the host has the change already. `clean`: `result` holds both sides' changes. */
  outcome: 'present' | 'clean' | 'conflict';
  /** In a conflict it has git's markers, or else it is what the host has. */
  result: string | null;
  /** The host has a file there that the rig was not given, such as a secret. */
  withheld?: true;
  /** This version was applied before, and the host has since undone it, or has yet to resolve its markers. */
  since?: 'undone' | 'unresolved';
}

/** `git merge-file` exits with its count of conflicts. */
const CONFLICT_COUNTS = Array.from({ length: 127 }, (_, index) => index + 1);

/** Adds a file of the host's to the archive, if it has those contents and the archive does not. */
export async function borrowFile(
  { contents, scratch }: Archive,
  paths: HostPaths,
  path: string,
  id: string,
): Promise<void> {
  if (contents.has(id) || !paths.allows(path) || contentIdOf(await paths.stateOf(path)) !== id) return;
  await copyFile(onDisk(paths.full(path)), join(scratch, id), constants.COPYFILE_FICLONE);
  contents.set(id, join(scratch, id));
}

/** Merges the rig's files with the host's, three ways. It writes only into the archive, which gets the contents that it makes. */
export class Merger {
  private readonly git: Git;

  /** A file that fails `mayRead` is compared, but none of its text goes into a result. */
  constructor(
    private readonly archive: Archive,
    private readonly paths: HostPaths,
    private readonly rigId: string,
    private readonly mayRead: (path: string) => Promise<boolean>,
  ) {
    this.git = gitIn(archive.scratch, paths.host.signal);
  }

  /** `applied` is the rig's version that last went into the host's files. Only what the rig has done since is merged. */
  async merge(change: FileChange, applied?: string | null): Promise<Merged> {
    const { path, earlier = [] } = change;
    const onHost = await this.paths.stateOf(path);
    const from = applied === undefined ? change : { ...change, before: applied, earlier: [] };
    const before = asFile(from.before);
    const host = asFile(onHost);
    const after = asFile(change.after);
    const as = (outcome: Merged['outcome'], result = host): Merged => ({ ...change, onHost, outcome, result });
    if (onHost === 'special') return as('conflict');
    if (host === after) return as('present');
    if (applied === after) {
      if (host === asFile(change.before) && change.before !== change.after)
        return { ...as('present'), since: 'undone' };
      const isUnresolved = contentIdOf(host) && this.hasMarkers(await this.textOf(path));
      return isUnresolved ? { ...as('present'), since: 'unresolved' } : as('present');
    }
    if (host === before || (host !== null && earlier.includes(host))) return as('clean', after);

    const [beforeId, hostId, afterId] = [before, host, after].map(contentIdOf);
    if (!host || !after || !hostId || !afterId) return as('conflict');
    const kind = (before?.[0] === after[0] ? host : after).slice(0, 2);
    const settled = (id: string): Merged => as(kind + id === host ? 'present' : 'clean', kind + id);
    if (hostId === afterId || beforeId === afterId) return settled(hostId);
    if (hostId === beforeId) return settled(afterId);
    const text = await this.mergeText(from, hostId, afterId);
    if (!text) return as('conflict');
    return text.isClean ? settled(text.id) : as('conflict', kind + text.id);
  }

  /** A diff needs the version that it replaces. If the rig could not send that, the host's file stands in. */
  async borrowOriginal({ path, onHost, outcome }: Merged): Promise<void> {
    const id = contentIdOf(onHost);
    if (outcome === 'clean' && id && !this.archive.contents.has(id) && (await this.mayRead(path)))
      await borrowFile(this.archive, this.paths, path, id);
  }

  private async textOf(path: string): Promise<Buffer | undefined> {
    const file = onDisk(this.paths.full(path));
    if (!(await this.mayRead(path)) || (await stat(file)).size > MAX_ORIGINAL_BYTES) return undefined;
    return readFile(file, { flag: READ_PLAIN_FILE });
  }

  private hasMarkers(bytes: Buffer | undefined): boolean {
    return bytes?.includes(`\n>>>>>>> ${this.rigId}`) ?? false;
  }

  private async mergeText(
    { path, before, earlier = [] }: FileChange,
    hostId: string,
    afterId: string,
  ): Promise<{ id: string; isClean: boolean } | undefined> {
    const bytes = await this.textOf(path);
    // Markers within markers could not be untangled.
    if (!bytes || this.hasMarkers(bytes) || (await this.store(bytes)) !== hostId) return undefined;
    const beforeId = contentIdOf(before);
    // If the host took an earlier version, only what the rig has done since then is to be merged.
    for (const taken of earlier.flatMap((state) => contentIdOf(state) ?? [])) {
      const hasTaken = !beforeId || (await this.threeWays(hostId, beforeId, taken))?.id === hostId;
      const merged = hasTaken && (await this.threeWays(hostId, taken, afterId));
      if (merged) return merged;
    }
    return beforeId ? this.threeWays(hostId, beforeId, afterId) : undefined;
  }

  /** Undefined for a binary file, or if a version is missing. */
  private async threeWays(
    ...ids: [host: string, base: string, rig: string]
  ): Promise<{ id: string; isClean: boolean } | undefined> {
    const files = ids.flatMap((id) => this.archive.contents.get(id) ?? []);
    if (files.length < ids.length) return undefined;
    const args = ['merge-file', '-p', '-L', 'host', '-L', 'base', '-L', this.rigId, ...files];
    const clean = await this.git.bytes(args).catch(() => undefined);
    const bytes = clean ?? (await this.git.bytes(args, { allow: CONFLICT_COUNTS }).catch(() => undefined));
    return bytes && { id: await this.store(bytes), isClean: clean !== undefined };
  }

  private async store(bytes: Buffer): Promise<string> {
    const { contents, scratch } = this.archive;
    const id = blobHash(bytes.length).update(bytes).digest('hex');
    if (contents.has(id)) return id;
    await writeFile(join(scratch, id), bytes);
    contents.set(id, join(scratch, id));
    return id;
  }
}
