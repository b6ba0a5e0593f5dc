import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, mkdir, readdir, rename, rm, stat, symlink, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import type { ReportStage } from '../../actors/host/machine.js';
import { tryLock, waitForLock } from '../host/file-lock.js';
import { fsync, listFolder, tempFolder } from '../host/files.js';
import { removeTree } from '../../plugin/remove-tree.js';

const UNUSED_MS = 30 * 86_400_000;
/** These take long to build, or cannot be built on this host, so age does not remove them. */
export const IMAGE_PREFIX = 'image-';
export const CUSTOM_PREFIX = 'custom-';
const LEASES = '.leases';
const DRAFT = '.draft-';

export function digest(...parts: unknown[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(Buffer.isBuffer(part) ? part : JSON.stringify([part]));
  return hash.digest('hex').slice(0, 12);
}

interface Job {
  /** Jobs with one key never run at once, in any process. */
  key: string;
  /** The name of an entry that makes the job needless. */
  find(): Promise<string | undefined>;
  /** Fills the draft folder, and gives the entry's name. */
  build(draft: string, report: ReportStage): Promise<string>;
}

interface Run {
  done: Promise<string>;
  listeners: Set<ReportStage>;
  stage?: string;
}

/** Folders that are built once and never change. Each is built under a lock and renamed into place, so it is whole or absent. */
export class BuildCache {
  private readonly running = new Map<string, Run>();

  constructor(readonly root: string) {}

  async names(): Promise<string[]> {
    return (await listFolder(this.root)).filter((name) => !name.startsWith('.'));
  }

  /** The folder of that name, built if it is not there. */
  ensure(
    name: string,
    report: ReportStage,
    build: (draft: string, report: ReportStage) => Promise<void>,
  ): Promise<string> {
    const find = async (): Promise<string | undefined> => (existsSync(join(this.root, name)) ? name : undefined);
    return this.obtain({ key: name, find, build: (draft, say) => build(draft, say).then(() => name) }, report);
  }

  /** A caller that comes while the job runs joins it, and hears its stages. */
  async obtain(job: Job, report: ReportStage): Promise<string> {
    const found = await job.find();
    if (found) return this.use(found);
    let run = this.running.get(job.key);
    if (!run) {
      const listeners = new Set<ReportStage>();
      const say = (stage: string): void => {
        if (stage === started.stage) return;
        started.stage = stage;
        for (const listener of listeners) listener(stage);
      };
      const done = this.build(job, say).finally(() => this.running.delete(job.key));
      const started: Run = { done, listeners };
      this.running.set(job.key, (run = started));
    }
    run.listeners.add(report);
    if (run.stage) report(run.stage);
    return this.use(await run.done);
  }

  /** Marks an entry as needed for as long as `holder` exists. A machine that reads files by their names needs this. */
  async lease(name: string, holder: string): Promise<void> {
    const folder = join(this.root, LEASES, name);
    try {
      await mkdir(folder, { recursive: true });
      await symlink(holder, join(folder, digest(holder)));
    } catch {
      return; // A cache that is read-only, or another user's, can still be used.
    }
    await this.isLeased(name);
  }

  /** It also forgets the leases that have ended. */
  async isLeased(name: string): Promise<boolean> {
    const folder = join(this.root, LEASES, name);
    const links = (await readdir(folder).catch(() => [])).map((link) => join(folder, link));
    const ended = links.filter((link) => !existsSync(link));
    await Promise.allSettled(ended.map((link) => rm(link)));
    return ended.length < links.length;
  }

  /** The entries that nothing has needed for long. */
  async unused(hasExpired = (_usedAt: number, until: number): boolean => until < Date.now()): Promise<string[]> {
    const found: string[] = [];
    for (const name of await this.names()) {
      if (name.startsWith(IMAGE_PREFIX) || name.startsWith(CUSTOM_PREFIX)) continue;
      const usedAt = await stat(join(this.root, name)).then(({ mtimeMs }) => mtimeMs, Date.now);
      if (hasExpired(usedAt, usedAt + UNUSED_MS) && !(await this.isLeased(name))) found.push(name);
    }
    return found;
  }

  /** The drafts of builds that no process is at work on. A later build has a draft of its own, so these stay unused. */
  async abandoned(): Promise<string[]> {
    const work = join(this.root, '.work');
    const drafts = (await listFolder(work)).filter((name) => name.includes(DRAFT));
    return drafts.flatMap((name) => {
      using lock = tryLock(join(work, `${name.split(DRAFT)[0]}.lock`));
      return lock ? [join(work, name)] : [];
    });
  }

  /** Takes an entry out of sight first, so that no one finds half of it. */
  async remove(name: string): Promise<void> {
    await mkdir(join(this.root, '.work'), { recursive: true });
    await using bin = await tempFolder(join(this.root, '.work', 'removed.'));
    // Another process may have removed it first.
    await rename(join(this.root, name), join(bin.path, name)).catch(() => {});
  }

  private async use(name: string): Promise<string> {
    const path = join(this.root, name);
    // A cache that is read-only, or another user's, can still be used.
    await utimes(path, new Date(), new Date()).catch(() => {});
    return path;
  }

  private async build(job: Job, report: ReportStage): Promise<string> {
    const work = join(this.root, '.work');
    await mkdir(work, { recursive: true });
    using _lock = await waitForLock(join(work, `${job.key}.lock`), () => report('waiting for another build'));
    const found = await job.find();
    if (found) return found;

    const prefix = job.key + DRAFT;
    for (const name of await readdir(work)) if (name.startsWith(prefix)) await removeTree(join(work, name));
    await using draft = await tempFolder(join(work, prefix));
    const name = await job.build(draft.path, report);
    await flushFiles(draft.path);
    await chmod(draft.path, 0o755);
    if (!existsSync(join(this.root, name))) await rename(draft.path, join(this.root, name));
    for (const old of await this.unused()) if (old !== name) await this.remove(old);
    return name;
  }
}

async function flushFiles(folder: string): Promise<void> {
  for (const entry of await readdir(folder, { withFileTypes: true }))
    if (entry.isFile()) await fsync(join(folder, entry.name));
}
