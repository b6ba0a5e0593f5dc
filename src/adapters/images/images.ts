import { cp, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import { z } from 'zod';
import type { Availability, BootImage, ReportStage } from '../../actors/host/machine.js';
import { runProgram } from '../../plugin/programs.js';
import { isoTime } from '../../protocol/units.js';
import { packageFile } from '../host/package-files.js';
import { type BuildCache, digest, IMAGE_PREFIX } from './build-cache.js';
import type { Builder, ImageKind } from './builder.js';
import { buildDebian } from './debian-build.js';
import { aptSources, findSources, SUITE } from './debian-mirror.js';
import { HostBuilder } from './host-builder.js';
import { chosenMirror } from './stored-mirror.js';
import { writeTarDisk } from './tar-disk.js';

export const MANIFEST = 'image.json';
export const manifest = z.object({
  name: z.string(),
  arch: z.string(),
  packages: z.array(z.string()),
  built_at: z.string(),
});

/** A folder in the cache. Its id changes with anything that went into it. */
export interface Image {
  id: string;
  folder: string;
  boots?: true;
}

type ImageInfo = Image & z.infer<typeof manifest>;

/** All that a guest boots from. The kit holds the kernel and the agent's runtime. */
export interface GuestParts {
  root: Image;
  kit: Image;
  agent: Image;
}

type Recipe = Pick<BootImage, 'name' | 'packages' | 'root'>;

const KERNEL = `linux-image-cloud-${process.arch === 'x64' ? 'amd64' : process.arch}`;
/** These only build the kit, and are left out of it. */
const KIT_TOOLS = ['gcc', 'libc6-dev', 'libssl-dev', 'kmod', 'liblzma5'];
const KIT: Recipe = { name: 'kit', packages: [KERNEL, 'busybox-static', 'nodejs', 'nftables', ...KIT_TOOLS] };
const SCRIPTS: Record<ImageKind, string[]> = {
  kit: ['build-kit.sh', 'initramfs-init.sh', 'kernel-random.h', 'openssl-random.c', 'browser-random.c'],
  root: ['build-root.sh'],
};

const imageAt = (folder: string): Image => ({ id: basename(folder).replace(IMAGE_PREFIX, ''), folder });

/** Finds images in the cache, and builds those that are missing. */
export class Images {
  private readonly guestFolders: readonly string[];
  /** What never changes under its key. */
  private readonly known = { manifests: new Map<string, ImageInfo>(), scripts: new Map<ImageKind, Buffer[]>() };
  private agentId: Promise<string> | undefined;

  /** `combined` is built in place of every root image. The files of `guestFolders` go beside the agent. */
  constructor(
    readonly cache: BuildCache,
    private readonly mirrorSetting: string | undefined,
    private readonly combined?: Recipe,
    guestFolders: readonly string[] = [],
    readonly builder: Builder = new HostBuilder(),
  ) {
    this.guestFolders = [...guestFolders, packageFile('dist/guest')];
  }

  private get mirror(): string | undefined {
    return chosenMirror(this.mirrorSetting, this.cache.root);
  }

  async parts(recipe: Recipe, report: ReportStage): Promise<GuestParts> {
    const kit = await this.obtain('kit', KIT, report);
    return { kit, root: recipe.root ?? (await this.obtain('root', recipe, report)), agent: await this.agent() };
  }

  /** Builds again with today's packages, and removes what that supersedes, unless a machine or a snapshot needs it. */
  async update(recipes: readonly Recipe[], report: ReportStage): Promise<void> {
    for (const recipe of [KIT, ...(this.combined ? [this.combined] : recipes)]) {
      const kind = recipe === KIT ? 'kit' : 'root';
      const fresh = await this.obtain(kind, recipe, report, true);
      for (const old of await this.matching(kind, recipe)) {
        const name = basename(old.folder);
        if (old.id !== fresh.id && !(await this.cache.isLeased(name))) await this.cache.remove(name);
      }
    }
  }

  async check(recipe: Recipe): Promise<Availability> {
    const [kit] = await this.matching('kit', KIT);
    const [root] = await this.matching('root', recipe);
    if (kit && root) return { available: true, detail: `image ${root.id}` };
    const sources = await findSources(this.mirror);
    return sources.available ? this.builder.check('bootstrap') : sources;
  }

  /** The ids of the images that rigs of these recipes would boot now. */
  async current(recipes: readonly Recipe[]): Promise<string[]> {
    const found = [this.matching('kit', KIT), ...recipes.map((recipe) => this.matching('root', recipe))];
    return (await Promise.all(found)).flatMap(([newest]) => newest?.id ?? []);
  }

  /** Where a guest's apt should look: where the host's does, or else where the image came from, or will. */
  async aptSources(recipe: Recipe): Promise<string[]> {
    const ofHost = await aptSources(this.mirror);
    if (ofHost.length > 0) return ofHost;
    const [built] = await this.matching('root', recipe);
    if (built) return (await readFile(join(built.folder, 'sources'), 'utf8')).split('\n');
    const found = await findSources(this.mirror);
    return found.available ? found.lines : [];
  }

  /** Newest first. */
  async list(): Promise<ImageInfo[]> {
    const folders = (await this.cache.names())
      .filter((name) => name.startsWith(IMAGE_PREFIX))
      .map((name) => join(this.cache.root, name));
    const read = async (folder: string): Promise<ImageInfo> => {
      const info = this.known.manifests.get(folder) ?? {
        ...imageAt(folder),
        ...manifest.parse(JSON.parse(await readFile(join(folder, MANIFEST), 'utf8'))),
      };
      this.known.manifests.set(folder, info);
      return info;
    };
    return (await Promise.all(folders.map(read))).sort((a, b) => b.built_at.localeCompare(a.built_at));
  }

  private builtFor(kind: ImageKind, recipe: Recipe): Recipe {
    return (kind === 'root' && this.combined) || recipe;
  }

  private async recipeId(kind: ImageKind, recipe: Recipe): Promise<string> {
    const { name, packages } = this.builtFor(kind, recipe);
    const scripts =
      this.known.scripts.get(kind) ??
      (await Promise.all(SCRIPTS[kind].map((file) => readFile(packageFile(`assets/image/${file}`)))));
    this.known.scripts.set(kind, scripts);
    return `${name}-${digest(SUITE, process.arch, [...new Set(packages)].sort(), ...scripts)}`;
  }

  private async matching(kind: ImageKind, recipe: Recipe): Promise<ImageInfo[]> {
    const prefix = `${await this.recipeId(kind, recipe)}-`;
    return (await this.list()).filter(({ id }) => id.startsWith(prefix));
  }

  private async obtain(kind: ImageKind, recipe: Recipe, report: ReportStage, afresh = false): Promise<Image> {
    const key = IMAGE_PREFIX + (await this.recipeId(kind, recipe));
    const { name, packages } = this.builtFor(kind, recipe);
    const find = async (): Promise<string | undefined> => {
      const [newest] = afresh ? [] : await this.matching(kind, recipe);
      return newest && basename(newest.folder);
    };
    const build = async (draft: string, say: ReportStage): Promise<string> => {
      await buildDebian(this.builder, { kind, name, packages, mirror: this.mirror }, draft, say);
      await writeFile(
        join(draft, MANIFEST),
        JSON.stringify({ name, arch: process.arch, packages, built_at: isoTime(Date.now()) }),
      );
      return `${key}-${digest(await readFile(join(draft, 'contents')))}`;
    };
    return imageAt(await this.cache.obtain({ key, find, build }, report));
  }

  /** The agent's files, and the same as a tar that serves as a disk. A copy, so that an upgrade leaves running guests alone. */
  async agent(): Promise<Image> {
    const contentsOf = async (source: string): Promise<(string | Buffer)[]> => {
      const files = (await readdir(source, { recursive: true, withFileTypes: true })).filter((each) => each.isFile());
      const names = files.map(({ parentPath, name }) => relative(source, join(parentPath, name))).sort();
      return [...names, ...(await Promise.all(names.map((name) => readFile(join(source, name)))))];
    };
    this.agentId ??= Promise.all(this.guestFolders.map(contentsOf)).then((all) => digest(...all.flat()));
    const folder = await this.cache.ensure(
      `agent-${await this.agentId}`,
      () => {},
      async (draft) => {
        await mkdir(join(draft, 'files'), { mode: 0o755 });
        for (const source of this.guestFolders) await cp(source, join(draft, 'files'), { recursive: true });
        await runProgram('chmod', ['-R', 'a+rX', 'files'], { cwd: draft });
        await writeTarDisk(join(draft, 'disk'), join(draft, 'files'), ['.']);
      },
    );
    return imageAt(folder);
  }
}
