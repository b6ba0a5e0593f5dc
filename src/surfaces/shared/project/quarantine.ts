import { createHash, randomBytes } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, readdir, rename } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { RepositoryWork } from '../../../plugin/project.js';
import { asLines, commitOf, type Git, gitPath, isPartialClone } from './git.js';
import { Objects } from './objects.js';
import type { Archive } from './work-archive.js';

/** Old commits of real projects have these faults, and none can harm a checkout. */
const HARMLESS = [
  'badDate',
  'badEmail',
  'badName',
  'badTimezone',
  'missingEmail',
  'missingNameBeforeEmail',
  'missingSpaceBeforeDate',
  'missingSpaceBeforeEmail',
  'zeroPaddedDate',
  'zeroPaddedFilemode',
].map((fault) => `${fault}=ignore`);

/** Git finds a file by its name, so it gets that only once it is whole. */
async function place(from: string, to: string): Promise<void> {
  const draft = join(dirname(to), `tmp_${randomBytes(6).toString('hex')}`);
  await mkdir(dirname(to), { recursive: true });
  await copyFile(from, draft);
  await rename(draft, to);
}

/** A guest's objects beside a repository of the host. They join it only once they have passed git's checks. */
export class Quarantine {
  readonly objects: Objects;

  private constructor(
    private readonly git: Git,
    private readonly archive: Archive,
    format: string,
    private readonly folders: { own: string; scratch: string },
  ) {
    this.objects = new Objects(this.writingTo('received'), format, archive, folders.scratch);
  }

  static async open(git: Git, archive: Archive, { format, pack }: RepositoryWork): Promise<Quarantine> {
    const scratch = await mkdtemp(join(archive.scratch, 'objects-'));
    for (const name of ['received', 'checked']) await mkdir(join(scratch, name, 'pack'), { recursive: true });
    const quarantine = new Quarantine(git, archive, format, { own: await gitPath(git, 'objects'), scratch });
    async function* pieces(): AsyncGenerator<Buffer> {
      for (const member of pack) yield* createReadStream(archive.member(member));
    }
    if (pack.length > 0) await quarantine.objects.git(['index-pack', '--stdin'], { input: Readable.from(pieces()) });
    return quarantine;
  }

  /** Adds these objects to the repository, with all that they refer to. It throws, and adds none, unless each is sound. */
  async admit(ids: readonly string[]): Promise<void> {
    const { git, folders } = this;
    const [head, tips, isPartial] = await Promise.all([
      commitOf(git, 'HEAD'),
      git.lines(['for-each-ref', '--format=%(objectname)']),
      isPartialClone(git),
    ]);
    const had = new Set(head ? [head, ...tips] : tips);
    const wanted = new Set(ids.filter((id) => !had.has(id)));
    if (wanted.size === 0) return;
    const input = asLines([...wanted, ...Array.from(had, (id) => `^${id}`)]);
    const missing = isPartial ? ['--missing=allow-any'] : [];
    const packing = ['pack-objects', '-q', '--revs', '--delta-base-offset', '--non-empty', ...missing];
    const name = await this.objects.git([...packing, join(folders.scratch, 'pack')], { input });
    if (name === '') return;
    // A partial clone's remote has the objects that the rig never fetched.
    const checks = isPartial ? ['--fsck-objects', '--promisor'] : [`--strict=${HARMLESS.join()}`];
    const pack = createReadStream(join(folders.scratch, `pack-${name}.pack`));
    await this.writingTo('checked')(['index-pack', '--stdin', ...checks], { input: pack });
    const checked = join(folders.scratch, 'checked/pack');
    // Git finds a pack by its index, so that comes last.
    for (const file of (await readdir(checked)).sort().reverse())
      await place(join(checked, file), join(folders.own, 'pack', file));
  }

  /** Each is named by its own hash, so a guest cannot put one in another's place. */
  async admitLfs(members: readonly number[]): Promise<void> {
    if (members.length === 0) return;
    const configured = await this.git(['config', '--type=path', 'lfs.storage'], { allow: [1] });
    const store = resolve(dirname(this.folders.own), configured || 'lfs', 'objects');
    for (const file of new Set(members.map((member) => this.archive.member(member)))) {
      const hash = createHash('sha256');
      await pipeline(createReadStream(file), hash);
      const oid = hash.digest('hex');
      const path = join(store, oid.slice(0, 2), oid.slice(2, 4), oid);
      if (!existsSync(path)) await place(file, path);
    }
  }

  private writingTo(name: string): Git {
    const { own, scratch } = this.folders;
    return this.git.with({
      GIT_OBJECT_DIRECTORY: join(scratch, name),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(own),
    });
  }
}
