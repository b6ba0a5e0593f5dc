import type { z } from 'zod';
import { requireWorkspace } from '../../actors/access/permissions.js';
import { choose } from '../../actors/core.js';
import { BootFailure, type ReportStage } from '../../actors/host/machine.js';
import { requireRoomForImage } from '../../actors/images/decide.js';
import type { ConfiguredSurface, ImageRecipe } from '../../plugin/surface.js';
import { RigyardError } from '../../protocol/errors.js';
import { spellReference } from '../../protocol/image-reference.js';
import {
  addedImage,
  type AddedImage,
  type CustomImage,
  DESKTOP_IMAGE,
  type ImageList,
  imageNamed,
  type ImageTask,
  type PinnedImage,
  type Pruned,
  type pullRequest,
} from '../../protocol/images.js';
import { DEFAULT_WORKSPACE, type Principal } from '../../protocol/principal.js';
import { may, requireRight } from '../../protocol/rights.js';
import type { Actors } from '../create-actors.js';
import { imagesOf } from './choice.js';
import { RegistryLogins } from './registry-logins.js';
import { ImageTasks } from './tasks.js';

type Parts = Pick<Actors, 'core' | 'workspaces' | 'pool' | 'calls' | 'policy' | 'lives' | 'logins' | 'bootImages'>;

type Kind = { surface: ConfiguredSurface; recipe: ImageRecipe };

/** The images that admins bring. One is recorded only once it is ready for each kind of rig that it is set for. */
export class CustomImages {
  readonly logins: RegistryLogins;
  readonly tasks: ImageTasks;
  /** The digests of the images that tasks are trying. */
  private readonly onTrial: string[] = [];

  constructor(private readonly parts: Parts) {
    this.logins = parts.logins;
    this.tasks = new ImageTasks(parts.core.log);
  }

  async list(caller: Principal, workspace: string): Promise<ImageList> {
    requireWorkspace(caller, workspace);
    const { core, workspaces } = this.parts;
    const theirs = may(caller, 'see_server') ? await this.parts.calls.gather('imageTasks', { workspace }) : [];
    return {
      images: await imagesOf(workspaces, workspace),
      built: await core.imageStore.built(),
      kinds: [...this.kinds('registry').keys()],
      logins: may(caller, 'see_server') ? (await workspaces.get(workspace)).registries : [],
      tasks: may(caller, 'see_server') ? [...this.tasks.list(workspace), ...theirs.flatMap(({ value }) => value)] : [],
    };
  }

  task(caller: Principal, workspace: string, id: string, signal?: AbortSignal): Promise<ImageTask> {
    requireRight(caller, 'set_images', workspace);
    return this.tasks.get(workspace, id, signal);
  }

  /** The other host that has that task, if one does. */
  async hostOfTask(id: string): Promise<string | undefined> {
    if (this.tasks.has(id)) return undefined;
    return (await this.parts.calls.gather('hasImageTask', { id })).find(({ value }) => value)?.host;
  }

  /** A tag that is pulled again moves to its new digest, for all that it was set for. */
  async pull(caller: Principal, workspace: string, request: z.output<typeof pullRequest>): Promise<ImageTask> {
    requireRight(caller, 'set_images', workspace);
    if (request.for) choose(this.kinds('registry'), 'kind of rig', request.for);
    const name = spellReference(request.image);
    const before = await this.parts.workspaces.get(workspace);
    requireRoomForImage(before, name);
    const old = imageNamed(before.images, name);
    return this.tasks.start(workspace, name, `${name} ${request.for}`, async (report) => {
      const login = await this.logins.find(workspace, name);
      const image =
        old && request.image.digest
          ? addedImage.parse(old)
          : await this.parts.core.imageStore.pull(request.image, login, report);
      return this.add(caller, workspace, image, request.for ? [request.for] : [], report);
    });
  }

  /** Resolves once the bytes are in. The task goes on to boot them. */
  async importDisk(caller: Principal, bytes: AsyncIterable<Uint8Array>): Promise<ImageTask> {
    requireRight(caller, 'set_shared_images');
    if (this.tasks.list(DEFAULT_WORKSPACE).some(({ name, state }) => name === DESKTOP_IMAGE && state === 'running'))
      throw new RigyardError('busy', 'Another import is under way. Wait for it.');
    return new Promise((resolve, reject) => {
      const task = this.tasks.start(DEFAULT_WORKSPACE, DESKTOP_IMAGE, DESKTOP_IMAGE, async (report) => {
        const receiving = this.parts.core.imageStore.receiveDisk(bytes, report);
        receiving.then(() => resolve(task), reject);
        const disk = { ...(await receiving), host_id: this.parts.core.lease.id };
        return this.add(caller, DEFAULT_WORKSPACE, disk, [...this.kinds('disk').keys()], report);
      });
    });
  }

  async unset(caller: Principal, workspace: string, kind: string): Promise<void> {
    requireRight(caller, 'set_images', workspace);
    choose(this.kinds('registry'), 'kind', kind);
    await this.parts.workspaces.send(caller, workspace, { type: 'UnsetImage', kind });
  }

  /** Takes the name or digest of a custom image, or the id of a built one. Returns its name. */
  async remove(caller: Principal, workspace: string, typed: string): Promise<string> {
    requireRight(caller, 'set_images', workspace);
    const { core, workspaces } = this.parts;
    const image = imageNamed(await imagesOf(workspaces, workspace), typed);
    if (!image) {
      const built = (await core.imageStore.built()).find(({ id }) => id === typed.trim().toLowerCase());
      if (!built) throw new RigyardError('not_found', 'There is no such image. `rigyard image ls` lists them.');
      requireRight(caller, 'set_shared_images');
      await this.parts.pool.empty();
      await core.imageStore.remove(built.id);
      if ((await core.imageStore.built()).some(({ id }) => id === built.id))
        throw new RigyardError('busy', 'A live rig or a checkpoint needs this image. Close or remove that first.');
      return built.id;
    }
    if (image.source === 'disk') requireRight(caller, 'set_shared_images');
    const holder = image.source === 'disk' ? DEFAULT_WORKSPACE : workspace;
    await workspaces.send(caller, holder, { type: 'RemoveImage', name: image.name });
    await this.discard(image.digest);
    return image.name;
  }

  async prune(caller: Principal): Promise<Pruned> {
    requireRight(caller, 'set_shared_images');
    if (this.tasks.busy) throw new RigyardError('busy', 'A pull or an import is under way. Prune when it has ended.');
    await this.parts.pool.empty();
    return this.parts.core.imageStore.prune(await this.needed());
  }

  private async add(
    caller: Principal,
    workspace: string,
    image: AddedImage,
    kinds: string[],
    report: ReportStage,
  ): Promise<CustomImage> {
    const { workspaces } = this.parts;
    const current = async (): Promise<CustomImage | undefined> =>
      (await workspaces.get(workspace)).images.find(({ name }) => name === image.name);
    const old = await current();
    this.onTrial.push(image.digest);
    try {
      for (const kind of new Set([...kinds, ...(old?.used_for ?? [])]))
        await this.tryAs(kind, workspace, image, report);
      await workspaces.send(caller, workspace, { type: 'AddImage', image, kinds });
    } finally {
      this.onTrial.splice(this.onTrial.indexOf(image.digest), 1);
      for (const each of [old, image]) if (each) await this.discard(each.digest);
    }
    const added = await current();
    if (!added) throw new RigyardError('not_found', `${image.name} was removed meanwhile.`);
    return added;
  }

  private async tryAs(kind: string, workspace: string, added: AddedImage, report: ReportStage): Promise<void> {
    const { core, policy, bootImages } = this.parts;
    const { name, source, digest } = added;
    const { surface, recipe } = choose(this.kinds(source), 'kind', kind);
    const usual = choose(core.backends, 'backend', policy.defaultBackend);
    // Only a template's boot shows that a disk works.
    const backend = (source === 'disk' && core.backends.get('qemu')) || usual;
    const image = await bootImages.fit(
      recipe,
      { workspace, image: { name, source, digest }, backend, hasProject: false },
      report,
    );
    await backend
      .prepare({ image, memoryBytes: surface.memoryBytes, cpus: surface.cpus }, report)
      .catch((error: unknown) => {
        if (!(error instanceof BootFailure)) throw error;
        const advice =
          source === 'disk' ? ' A disk needs what `rigyard image prepare` installs, and a BIOS boot loader.' : '';
        throw new RigyardError(
          'invalid',
          `${name} does not work as a ${kind} rig. ${error.message.replace(/^The machine did not boot: /, '')}${advice}`,
          error.consoleTail,
        );
      });
  }

  /** By the name of the engine, or else of the surface. */
  private kinds(source: PinnedImage['source']): Map<string, Kind> {
    const all = [...this.parts.core.surfaces].flatMap(([name, surface]) =>
      [...surface.images].map(([engine, recipe]): [string, Kind] => [engine ?? name, { surface, recipe }]),
    );
    return new Map(all.filter(([, { recipe }]) => recipe.custom?.source === source));
  }

  private async needed(): Promise<Set<string>> {
    const { workspaces, lives } = this.parts;
    const named = [
      ...(await workspaces.all()).flatMap(({ images }) => images),
      ...lives.rigs().flatMap(({ spec }) => spec.image ?? []),
    ];
    return new Set([...named.map(({ digest }) => digest), ...this.onTrial]);
  }

  /** The files of an image that a live rig or a checkpoint has are left for `prune`. */
  private async discard(digest: string): Promise<void> {
    if ((await this.needed()).has(digest)) return;
    await this.parts.pool.empty();
    await this.parts.core.imageStore.remove(digest);
  }
}
