import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import { chmod, copyFile, lchown, lstat, mkdir, rename, rm, rmdir, symlink, unlink } from 'node:fs/promises';
import { dirname } from 'node:path';
import { asFile, contentIdOf, type FileChange, linkTargetOf, onDisk, parentOf } from '../../../plugin/project.js';
import type { ApplyJournal } from './apply-journal.js';
import type { HostPaths } from './host-paths.js';
import type { Merged } from './merge.js';
import type { Report } from './report.js';
import type { Archive } from './work-archive.js';

/** Puts the rig's work into the host's working files. It writes bytes as they are, so no filter or hook runs. */
export class Applier {
  constructor(
    private readonly archive: Archive,
    private readonly paths: HostPaths,
    private readonly rigId: string,
    private readonly report: Report,
    private readonly journal: ApplyJournal,
  ) {}

  /** `files` are the changes to files and links, and `folders` those that make or remove a folder. */
  async apply(files: Merged[], folders: FileChange[]): Promise<void> {
    const { report, journal } = this;
    for (const { path, since } of files) {
      if (since === 'undone') report.leave(path, 'undone');
      if (since === 'unresolved') report.conflict(path, 'it still has both sides between conflict markers');
    }
    try {
      await this.change(files, folders);
    } finally {
      await journal.save();
    }
    if (journal.hasCopies) report.copies = journal.copies;
  }

  private async change(files: Merged[], folders: FileChange[]): Promise<void> {
    const { paths, report } = this;
    const deepestFirst = (a: FileChange, b: FileChange): number => b.path.length - a.path.length;
    // Removals come first, since a file may take a folder's place, or differ from one that goes only in its case.
    for (const change of files.filter(({ outcome, result }) => outcome === 'clean' && result === null))
      await this.take(change, () => this.remove(change));
    // One that holds files of the host's own stays.
    for (const { path } of folders.filter(({ before }) => before === 'folder').sort(deepestFirst))
      if (paths.blockerOf(path) === undefined) await rmdir(onDisk(paths.full(path))).catch(() => {});
    for (const change of files.filter(
      ({ outcome, result }) => outcome === 'conflict' || (outcome === 'clean' && result),
    ))
      await this.take(change, () => this.put(change));
    for (const change of folders.filter(({ after }) => after === 'folder')) {
      const isFree = paths.blockerOf(`${change.path}/.`) === undefined;
      if (isFree) await this.attempt(change, () => this.makeFolder(change.path));
      else if (change.before === null) report.conflict(change.path, 'the rig has a folder here, and the host a file');
    }
  }

  private async attempt({ path }: FileChange, work: () => Promise<void>): Promise<void> {
    this.paths.host.signal.throwIfAborted();
    await work().catch(() => this.report.leave(path, 'unwritable'));
  }

  private async take(change: Merged, work: () => Promise<void>): Promise<void> {
    const { left } = this.report;
    const { length } = left;
    await this.attempt(change, work);
    if (left.length === length) this.journal.note(change, asFile(change.onHost));
  }

  private async remove({ path, onHost }: Merged): Promise<void> {
    if ((await this.paths.stateOf(path)) !== onHost)
      return this.report.conflict(path, 'the rig removed it, and the host changed it');
    await this.journal.keepCopy(path);
    await unlink(onDisk(this.paths.full(path)));
    this.report.removed.push(path);
    this.report.applied.push(path);
  }

  private async put({ path, after, onHost, outcome, result }: Merged): Promise<void> {
    const { paths, report } = this;
    if (after === null || after === 'folder')
      return report.conflict(path, 'the rig removed it, and the host changed it');
    const target = linkTargetOf(after);
    if (target !== undefined && !paths.allowsLink(path, target)) return report.leave(path, 'link');
    const now = await paths.stateOf(path);
    const blocker = paths.blockerOf(path);
    const isFree = blocker === undefined && (now === null || (now === onHost && now !== 'folder'));
    if (isFree && outcome === 'clean' && result) {
      await this.write(path, result);
      report.applied.push(path);
    } else if (isFree && now === null) {
      await this.write(path, after);
      report.conflict(path, "the host removed it, and the rig changed it. It is the rig's version");
    } else if (isFree && result && result !== onHost && now !== 'special') {
      await this.write(path, result);
      report.conflict(path, 'it has both sides between conflict markers');
    } else {
      const beside = await this.freeNameBeside(path, blocker ?? path, after);
      await this.write(beside, after);
      report.conflict(path, `the host's stays, and the rig's is ${beside}`);
    }
  }

  /** The path, with the rig's id added to the part that is in its way. */
  private async freeNameBeside(path: string, taken: string, state: string): Promise<string> {
    for (let count = 1; ; count++) {
      const name = `${taken}.${this.rigId}${count > 1 ? `.${count}` : ''}${path.slice(taken.length)}`;
      if (this.paths.blockerOf(name) === undefined && [null, state].includes(await this.paths.stateOf(name)))
        return name;
    }
  }

  private async makeFolder(path: string): Promise<void> {
    if (path === '' || (await this.paths.stateOf(path)) === 'folder') return;
    await this.makeFolder(parentOf(path));
    await mkdir(onDisk(this.paths.full(path)));
    await this.giveToOwner(this.paths.full(path), dirname(this.paths.full(path)));
  }

  /** A server that runs as root must not leave a person files that they cannot change. */
  private async giveToOwner(made: string, like: string): Promise<void> {
    if (process.getuid?.() !== 0) return;
    const { uid, gid } = await lstat(onDisk(like));
    await lchown(onDisk(made), uid, gid);
  }

  /** Beside the file and then renamed, so that a failure leaves the old one whole. */
  private async write(path: string, state: string): Promise<void> {
    await this.makeFolder(parentOf(path));
    const full = this.paths.full(path);
    const draft = `${dirname(full)}/.rigyard-${randomBytes(6).toString('hex')}`;
    const old = await lstat(onDisk(full)).catch(() => undefined);
    try {
      const target = linkTargetOf(state);
      if (target !== undefined) await symlink(onDisk(target), onDisk(draft));
      else {
        await copyFile(
          this.archive.contents.get(contentIdOf(state) ?? '') ?? '',
          onDisk(draft),
          constants.COPYFILE_EXCL,
        );
        const mode = (old?.isFile() ? old : await lstat(onDisk(draft))).mode & 0o777;
        const executable = mode & 0o100 ? mode : mode | ((mode & 0o444) >> 2);
        await chmod(onDisk(draft), state.startsWith('x') ? executable : mode & 0o666);
      }
      await this.giveToOwner(draft, old ? full : dirname(full));
      if (old) await this.journal.keepCopy(path);
      await rename(onDisk(draft), onDisk(full));
    } catch (error) {
      await rm(onDisk(draft), { force: true });
      throw error;
    }
  }
}
