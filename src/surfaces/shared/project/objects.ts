import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  bytesOfName,
  contentIdOf,
  indexInfoOf,
  linkTargetOf,
  type TreeEdit,
  treeEntryOf,
} from '../../../plugin/project.js';
import { asLines, type Git, gitIn, initRepository } from './git.js';
import type { Sink } from './rig-side.js';
import type { Archive } from './work-archive.js';

/** One path of a diff, with its `MODE ID` on each side. */
export interface Edit {
  path: string;
  from: string | null;
  to: string | null;
}

/** Makes git objects, trees and diffs of an archive's contents, in a place that is thrown away. */
export class Objects {
  private made = 0;

  /** `git` must write its objects to a scratch folder. */
  constructor(
    readonly git: Git,
    private readonly format: string,
    private readonly archive: Archive,
    private readonly folder: string,
  ) {}

  /** In a repository of their own. */
  static async apart(archive: Archive, signal: AbortSignal): Promise<Objects> {
    const folder = await mkdtemp(join(archive.scratch, 'git-'));
    await mkdir(join(folder, 'git'));
    const git = gitIn(join(folder, 'git'), signal, { GIT_DIR: '.' });
    await initRepository(git, 'sha1', '--bare');
    return new Objects(git, 'sha1', archive, folder);
  }

  has(state: string | null): boolean {
    const id = contentIdOf(state);
    return id === undefined || this.archive.contents.has(id);
  }

  /** Stores the contents that these entries name, as far as the archive has them. */
  async storeNamed(entries: (string | null)[]): Promise<void> {
    await this.store([...new Set(entries.flatMap((entry) => this.archive.contents.get(entry?.slice(7) ?? '') ?? []))]);
  }

  /** Stores files and links as they are. Gives a function from each of these states to its entry. */
  async storeStates(states: (string | null)[]): Promise<(state: string | null) => string | null> {
    const files = new Map<string, string>();
    for (const state of new Set(states.flatMap((each) => each ?? []))) {
      const target = linkTargetOf(state);
      const file = target === undefined ? this.archive.contents.get(contentIdOf(state) ?? '') : this.newFile();
      if (file && target !== undefined) await writeFile(file, bytesOfName(target));
      if (file) files.set(state, file);
    }
    const ids = await this.store([...files.values()]);
    const entries = new Map(
      Array.from(files.keys(), (state, index) => [state, treeEntryOf(state).slice(0, 7) + ids[index]]),
    );
    return (state) => (state === null ? null : (entries.get(state) ?? null));
  }

  /** The tree of a commit, or the empty one, with those edits. */
  async treeOf(commit: string | null, edits: readonly TreeEdit[]): Promise<string> {
    const git = this.git.with({ GIT_INDEX_FILE: this.newFile() });
    if (commit) await git(['read-tree', commit]);
    if (edits.length > 0) await git(['update-index', '-z', '--index-info'], { input: indexInfoOf(edits, this.format) });
    return git(['write-tree', '--missing-ok']);
  }

  /** `prefix` goes before each path. */
  async diff(edits: readonly Edit[], prefix: string, flags: string[], sink: Sink): Promise<void> {
    if (edits.length === 0) return;
    const side = (which: 'from' | 'to'): Promise<string> =>
      this.treeOf(
        null,
        edits.flatMap((edit): TreeEdit[] => (edit[which] ? [[prefix + edit.path, edit[which]]] : [])),
      );
    const trees = await Promise.all([side('from'), side('to')]);
    for await (const bytes of this.git.output([
      '-c',
      'core.quotePath=false',
      'diff-tree',
      '-r',
      '-p',
      ...flags,
      ...trees,
    ]))
      await sink(bytes);
  }

  private newFile(): string {
    return join(this.folder, `made-${this.made++}`);
  }

  private async store(files: string[]): Promise<string[]> {
    if (files.length === 0) return [];
    const storing = ['-c', 'core.looseCompression=1', 'hash-object', '-w', '--no-filters', '--stdin-paths'];
    return this.git.lines(storing, { input: asLines(files) });
  }
}
