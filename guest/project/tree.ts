import { readdirSync, readFileSync, type Stats } from 'node:fs';
import { resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fileState, joinPath, lookAt, nameOf, onDisk, parentOf } from '../../src/protocol/file-state.js';
import type { Places } from './places.js';
import { mappedForWriting, Watcher } from './watcher.js';

interface Seen {
  state: string;
  stamp: string;
  /** The paths in a folder, ignored ones too. */
  children?: Set<string>;
}

export interface Scan {
  /** Gives those of these paths that git ignores. */
  ignoredAmong(paths: string[]): Promise<Set<string>>;
  signal: AbortSignal;
  /** The base's files were put there a moment ago, and need not be read. */
  trusting?: boolean;
}

/** A file that was written so lately may be written again with the same times. */
const RACY_MS = 50;
/** The agent has other requests to answer. */
const PATHS_PER_TURN = 200;
const IN_GIT_FOLDER = /(^|\/)\.git(\/|$)/;

const stampOf = ({ ino, size, ctimeMs, mtimeMs }: Stats): string => `${ino} ${size} ${ctimeMs} ${mtimeMs}`;

/** The project folder's files, and how they differ from the base. Git's own folders are no part of it. */
export class Tree implements Disposable {
  /** The paths whose state is not the base's. */
  readonly changed = new Set<string>();
  /** What git ignores, without what lies below that. */
  readonly ignored = new Set<string>();
  readonly unreadable = new Set<string>();
  /** The folders that are the top of a repository. */
  readonly repositories = new Set<string>();
  private readonly seen = new Map<string, Seen>();
  private readonly watcher = new Watcher();
  private base = new Map<string, string>();
  /** What to look at next, beside what the watcher names. Undefined for everything. */
  private doubted: Set<string> | undefined;

  /** Every command descends from `firstProcess`. */
  constructor(
    private readonly places: Places,
    private readonly firstProcess: number,
  ) {}

  stateOf(path: string): string | null {
    return this.seen.get(path)?.state ?? null;
  }

  baseOf(path: string): string | null {
    return this.base.get(path) ?? null;
  }

  setBase(base: Map<string, string>): void {
    this.base = base;
    this.changed.clear();
    for (const paths of [base.keys(), this.seen.keys()]) for (const path of paths) this.compare(path);
    for (const path of this.ignored) if (base.has(path)) this.doubted?.add(path);
  }

  amendBase(path: string, state: string | null): void {
    if (state === null) this.base.delete(path);
    else this.base.set(path, state);
    this.compare(path);
    this.doubted?.add(path);
  }

  /** Catches up with the disk, and tells whether any file, and any git folder, may have changed. */
  async refresh(scan: Scan): Promise<{ files: boolean; git: boolean }> {
    const { project } = this.places;
    const events = this.watcher.changes();
    const doubted = this.doubted;
    // If this breaks off, the events are gone.
    this.doubted = undefined;
    const touched = new Set([...(doubted ?? []), ...mappedForWriting(project, this.firstProcess)]);
    let git = false;
    for (const path of events ?? []) {
      const isGits = IN_GIT_FOLDER.test(path);
      git ||= isGits;
      if (/(^|\/)\.git(ignore)?$/.test(path)) touched.add(parentOf(path));
      if (!isGits) touched.add(path);
    }
    // A file that was ignored may have been added all the same.
    if (git) for (const path of this.ignored) touched.add(path);
    const isSameTop = this.seen.get('')?.stamp === String(lookAt(project)?.ino);
    const known = (path: string): boolean => path === '' || this.seen.get(parentOf(path))?.children !== undefined;
    const isWhole = !events || !doubted || !isSameTop;
    const hasTwins = await this.examine(isWhole ? [''] : [...touched].filter(known), touched, scan);
    // A write to a file changes each of its hard links, and only one has an event.
    if (hasTwins && !isWhole) await this.examine([''], new Set(), scan);
    if (git) for (const path of this.repositories) this.watchGitFolder(joinPath(path, '.git'));
    this.doubted = new Set();
    return { files: isWhole || touched.size > 0, git: isWhole || git };
  }

  [Symbol.dispose](): void {
    this.watcher[Symbol.dispose]();
  }

  /** Goes down level by level, so that git is asked once for each. Tells whether a file that changed has other names. */
  private async examine(start: string[], touched: ReadonlySet<string>, scan: Scan): Promise<boolean> {
    const done = new Set<string>();
    let hasTwins = false;
    for (let level = start, count = 0; level.length > 0; ) {
      const ignored = await scan.ignoredAmong(level.filter((path) => path !== '' && !this.base.has(path)));
      const below: string[] = [];
      for (const path of level.toSorted()) {
        if (++count % PATHS_PER_TURN === 0) await nextTurn(undefined, { signal: scan.signal });
        const siblings = this.seen.get(parentOf(path))?.children;
        if (done.has(path) || (path !== '' && !siblings)) continue;
        done.add(path);
        const stats = lookAt(this.places.inProject(path));
        if (!stats || ignored.has(path) || (stats.isDirectory() && this.isLinkedWorktree(path))) {
          this.forget(path);
          if (stats && ignored.has(path)) this.ignored.add(path);
          if (stats) siblings?.add(path);
          continue;
        }
        if (path !== '') siblings?.add(path);
        this.ignored.delete(path);
        hasTwins ||= touched.has(path) && stats.isFile() && stats.nlink > 1;
        try {
          if (stats.isDirectory()) for (const child of this.list(path, stats)) below.push(child);
          else if (touched.has(path) || this.seen.get(path)?.stamp !== stampOf(stats))
            await this.read(path, stats, scan);
          this.unreadable.delete(path);
        } catch {
          scan.signal.throwIfAborted();
          this.unreadable.add(path);
        }
      }
      level = below;
    }
    return hasTwins;
  }

  private list(path: string, { ino }: Stats): Set<string> {
    const folder = this.places.inProject(path);
    // First, so that nothing is made unseen between the two.
    this.watcher.add(folder, path);
    const names = readdirSync(onDisk(folder), 'buffer').map(nameOf);
    const children = new Set(names.flatMap((name) => (name === '.git' ? [] : [joinPath(path, name)])));
    for (const old of this.seen.get(path)?.children ?? []) if (!children.has(old)) this.forget(old);
    this.note(path, { state: 'folder', stamp: String(ino), children });
    if (names.includes('.git') && path.isWellFormed()) {
      this.repositories.add(path);
      this.watchGitFolder(joinPath(path, '.git'));
    } else this.repositories.delete(path);
    return children;
  }

  private async read(path: string, stats: Stats, { trusting, signal }: Scan): Promise<void> {
    const trusted = trusting ? this.base.get(path) : undefined;
    const isRacy = trusted === undefined && Math.abs(Date.now() - stats.ctimeMs) < RACY_MS;
    const state = trusted ?? (await fileState(this.places.inProject(path), stats, signal));
    if (this.seen.get(path)?.children) this.forget(path);
    this.seen.get(parentOf(path))?.children?.add(path);
    this.note(path, { state, stamp: isRacy ? '' : stampOf(stats) });
  }

  /** Objects change only together with a ref or the index. */
  private watchGitFolder(path: string): void {
    const folder = this.places.inProject(path);
    try {
      const entries = readdirSync(folder, { withFileTypes: true });
      this.watcher.add(folder, path);
      const isTop = entries.some(({ name }) => name === 'objects') && entries.some(({ name }) => name === 'refs');
      for (const entry of entries) {
        const isSkipped = isTop && ['objects', 'lfs', 'hooks', 'annex'].includes(entry.name);
        if (entry.isDirectory() && !isSkipped) this.watchGitFolder(`${path}/${entry.name}`);
      }
    } catch {
      // It is a file that names a git folder elsewhere, or it has gone.
    }
  }

  /** Such a folder's work comes back with its repository, as refs. */
  private isLinkedWorktree(path: string): boolean {
    const { places } = this;
    const link = places.inProject(joinPath(path, '.git'));
    if (path === '' || this.base.has(path) || !lookAt(link)?.isFile()) return false;
    const named = readFileSync(onDisk(link), 'utf8').replace(/^gitdir: |\n$/g, '');
    const gitFolder = resolve(places.inProject(path), named);
    return gitFolder.startsWith(`${places.project}/`) && lookAt(`${gitFolder}/commondir`) !== undefined;
  }

  private note(path: string, seen: Seen): void {
    this.seen.set(path, seen);
    this.compare(path);
  }

  private forget(path: string): void {
    for (const child of this.seen.get(path)?.children ?? []) this.forget(child);
    this.seen.get(parentOf(path))?.children?.delete(path);
    for (const paths of [this.seen, this.ignored, this.unreadable, this.repositories]) paths.delete(path);
    this.compare(path);
  }

  private compare(path: string): void {
    if (path === '' || this.stateOf(path) === this.baseOf(path)) this.changed.delete(path);
    else this.changed.add(path);
  }
}
