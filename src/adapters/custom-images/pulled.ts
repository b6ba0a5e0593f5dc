import { mkdir, open, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { BootImage, ReportStage } from '../../actors/host/machine.js';
import type { Complete, FitOptions, Login } from '../../actors/images/image-store.js';
import type { ImageRecipe, RegistryNeeds } from '../../plugin/surface.js';
import { invalid, RigyardError } from '../../protocol/errors.js';
import { type ImageReference, parseReference, spellReference } from '../../protocol/image-reference.js';
import type { AddedImage, PinnedImage } from '../../protocol/images.js';
import { LIMITS } from '../../protocol/limits.js';
import { formatSize } from '../../protocol/units.js';
import { type BuildCache, CUSTOM_PREFIX, digest as keyOf } from '../images/build-cache.js';
import type { Builder } from '../images/builder.js';
import { digestOf, download, hexOf, verifiedManifest } from './download.js';
import { type Facts, factsOf, lacking, packagesFor } from './facts.js';
import { mergeLayers } from './layers.js';
import { Registry } from './registry/registry.js';
import { writeRootDisk } from './root-disk.js';

const FACTS = 'facts.json';
const BLOBS = 'blobs';
/** Raise it when the same layers would give another disk, or other facts. */
const FORMAT = 1;

interface Pulled {
  facts: Facts;
  layers: string[];
}

/** All that derives from an image has this in its name. */
export const markOf = (digest: string): string => CUSTOM_PREFIX + hexOf(digest).slice(0, 24);

function requireAll(missing: readonly string[], use: string, remark = ''): void {
  if (missing.length > 0) throw invalid(`The image cannot be ${use}: it lacks ${missing.join(', ')}${remark}.`);
}

async function saveLayer(file: string, complete: Complete, packages: string[], report: ReportStage): Promise<void> {
  await using handle = await open(file, 'w');
  let total = 0;
  const write = async (bytes: Buffer): Promise<void> => {
    if ((total += bytes.length) > LIMITS.imageBytes)
      throw new RigyardError('too_large', `The packages that apt added are over ${formatSize(LIMITS.imageBytes)}.`);
    await handle.appendFile(bytes);
  };
  await complete(packages, write, report);
}

/** Registry images in the cache, each under its digest, and the disks that are made of them. */
export class PulledImages {
  constructor(
    private readonly cache: BuildCache,
    private readonly builder: Builder,
    private readonly stopping: AbortSignal,
  ) {}

  async pull(reference: ImageReference, login: Login | undefined, report: ReportStage): Promise<AddedImage> {
    const name = spellReference(reference);
    report(`asking ${reference.registry}`);
    const registry = await Registry.connect({ ...reference, login, signal: this.stopping });
    const digest = digestOf(
      await (reference.digest
        ? verifiedManifest(registry, reference.digest)
        : registry.manifest(reference.tag ?? 'latest')),
    );
    const { facts } = await this.obtain({ ...reference, digest }, login, report);
    return { name, source: 'registry', digest, system: facts.system, bytes: facts.bytes };
  }

  async fit(
    recipe: ImageRecipe,
    needs: RegistryNeeds,
    { name, digest }: PinnedImage,
    { login, hasProject, completion }: FitOptions,
    report: ReportStage,
  ): Promise<BootImage> {
    const { facts, layers } = await this.obtain({ ...(parseReference(name) as ImageReference), digest }, login, report);
    if (!facts.hasApt)
      requireAll(lacking(facts, needs.required), `a ${recipe.name} rig`, ', and has no apt to install that');
    const packages = completion ? packagesFor(facts, needs) : [];
    const added = packages.length > 0 ? completion : undefined;
    const folders = [recipe.workdir, facts.workdir ?? '/'];

    const entry = `${markOf(digest)}-root-${keyOf(FORMAT, digest, folders, packages, added?.enclosure)}`;
    const folder = await this.cache.ensure(entry, report, async (draft, say) => {
      const layer = join(draft, 'added');
      if (added) await saveLayer(layer, added.complete, packages, say);
      say('writing the disk');
      await writeRootDisk(this.builder, [...layers, ...(added ? [layer] : [])], folders, draft, say);
      await rm(layer, { force: true });
    });

    const workdir = facts.workdir && (facts.workdirIsEmpty || !hasProject) ? facts.workdir : recipe.workdir;
    const missing = facts.hasApt ? [] : lacking(facts, Object.keys(needs.wanted));
    const shell: Record<string, string> =
      facts.hasApt || facts.programs.includes('/bin/bash') ? {} : { SHELL: '/bin/sh' };
    const about = `This rig runs the image ${name}${facts.system ? ` (${facts.system})` : ''}`;
    return {
      ...recipe,
      name: `${recipe.name}-${markOf(digest)}`,
      root: { id: basename(folder), folder },
      env: { ...recipe.env, ...shell, ...facts.env },
      workdir,
      notes: [
        `${about}${workdir === recipe.workdir || !/^[\w./+@-]+$/.test(workdir) ? '' : `, in ${workdir}`}.` +
          (missing.length > 0 ? ` It lacks ${missing.join(', ')}.` : '') +
          (missing.includes('bash') ? ' Commands run in sh.' : ''),
      ],
    };
  }

  private async obtain(
    { registry, repository, digest }: ImageReference & { digest: string },
    login: Login | undefined,
    report: ReportStage,
  ): Promise<Pulled> {
    const layersIn = (folder: string, { layers }: { layers: string[] }): string[] =>
      layers.map((name) => join(folder, BLOBS, name));
    const entry = `${markOf(digest)}-pulled-${keyOf(FORMAT, digest)}`;
    const folder = await this.cache.ensure(entry, report, async (draft, say) => {
      await mkdir(join(draft, BLOBS));
      const source = await Registry.connect({ registry, repository, login, signal: this.stopping });
      const got = await download(source, digest, join(draft, BLOBS), say, this.stopping);
      say('reading the layers');
      const facts = factsOf(got, await mergeLayers(layersIn(draft, got)));
      requireAll(
        lacking(facts, ['/bin/sh']).map((path) => `a shell at ${path}`),
        'a rig',
      );
      await writeFile(join(draft, FACTS), JSON.stringify(facts));
    });
    const facts: Facts = JSON.parse(await readFile(join(folder, FACTS), 'utf8'));
    return { facts, layers: layersIn(folder, facts) };
  }
}
