import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { FitOptions, ImageStore, Login } from '../../actors/images/image-store.js';
import type { BootImage, ReportStage } from '../../actors/host/machine.js';
import type { ImageRecipe } from '../../plugin/surface.js';
import { RigyardError } from '../../protocol/errors.js';
import { DIGEST } from '../../protocol/image-reference.js';
import type { BuiltImage, PinnedImage, Pruned } from '../../protocol/images.js';
import { diskUsage } from '../host/disk-usage.js';
import { type BuildCache, CUSTOM_PREFIX, IMAGE_PREFIX } from '../images/build-cache.js';
import type { Images } from '../images/images.js';
import { diskRoot, receiveDisk } from './disks.js';
import { markOf, PulledImages } from './pulled.js';
import { Registry } from './registry/registry.js';

const TEMPLATE = /^(template-.*)-[0-9a-f]+$/;

/** Custom images beside Rigyard's own: those from registries in the cache, and imported disks in the home. */
export class HostImageStore implements ImageStore {
  private readonly stopper = new AbortController();
  private readonly pulled: PulledImages;

  /** `recipes` are those of the settings. */
  constructor(
    private readonly images: Images,
    private readonly disks: BuildCache,
    private readonly recipes: readonly ImageRecipe[],
  ) {
    this.pulled = new PulledImages(images.cache, images.builder, this.stopper.signal);
  }

  pull: ImageStore['pull'] = (reference, login, report) => this.pulled.pull(reference, login, report);
  receiveDisk: ImageStore['receiveDisk'] = (bytes, report) => receiveDisk(this.disks, bytes, report);

  checkLogin(registry: string, login: Login): Promise<void> {
    return Registry.checkLogin({ registry, login, signal: this.stopper.signal });
  }

  async fit(recipe: ImageRecipe, image: PinnedImage, fitting: FitOptions, report: ReportStage): Promise<BootImage> {
    if (recipe.custom?.source === 'registry') return this.pulled.fit(recipe, recipe.custom, image, fitting, report);
    const notes = ['This rig runs the desktop image that the owner imported.'];
    return {
      ...recipe,
      name: `${recipe.name}-${markOf(image.digest)}`,
      root: diskRoot(this.disks, image.digest),
      notes,
    };
  }

  async built(): Promise<BuiltImage[]> {
    return (await this.images.list()).map(({ id, name, arch, built_at }) => ({ id, name, arch, built_at }));
  }

  async remove(id: string): Promise<void> {
    await this.sweep((name) => name.includes(DIGEST.test(id) ? markOf(id) : id));
  }

  async prune(keep: ReadonlySet<string>): Promise<Pruned> {
    return this.sweep(await this.unwanted(keep));
  }

  /** What `prune` would remove from the cache, but for custom images: only the store knows which of those are needed. */
  async outdated(): Promise<string[]> {
    const { cache } = this.images;
    const goes = await this.unwanted(new Set());
    const found: string[] = [];
    for (const name of await cache.names())
      if (goes(name) && !name.includes(CUSTOM_PREFIX) && !(await cache.isLeased(name))) found.push(name);
    return found;
  }

  stop(): void {
    this.stopper.abort(new RigyardError('unavailable', 'The server is shutting down.'));
  }

  private async unwanted(keep: ReadonlySet<string>): Promise<(name: string) => boolean> {
    const { cache } = this.images;
    const wanted = [...[...keep].map(markOf), ...(await this.images.current(this.recipes))];
    const isWanted = (name: string): boolean => wanted.some((mark) => name.includes(mark));
    // Only a boot could tell which template is current. The last one used stays.
    const usedAt = (name: string): Promise<number> =>
      stat(join(cache.root, name)).then(({ mtimeMs }) => mtimeMs, Date.now);
    const byUse = await Promise.all((await cache.names()).map(async (name) => ({ name, at: await usedAt(name) })));
    const latest = new Map(byUse.sort((a, b) => a.at - b.at).map(({ name }) => [TEMPLATE.exec(name)?.[1], name]));
    return (name) => {
      const family = TEMPLATE.exec(name)?.[1];
      if (family && latest.get(family) !== name) return true;
      return (
        (name.includes(CUSTOM_PREFIX) || name.startsWith(IMAGE_PREFIX) || name.startsWith('tree-')) && !isWanted(name)
      );
    };
  }

  private async sweep(goes: (name: string) => boolean): Promise<Pruned> {
    const pruned: Pruned = { removed: [], freed_bytes: 0 };
    for (const store of [this.images.cache, this.disks]) {
      for (const name of (await store.names()).filter(goes)) {
        if (await store.isLeased(name)) continue;
        pruned.freed_bytes += await diskUsage(join(store.root, name));
        await store.remove(name);
        pruned.removed.push(name);
      }
    }
    return pruned;
  }
}
