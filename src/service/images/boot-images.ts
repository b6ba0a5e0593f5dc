import { choose, type Core } from '../../actors/core.js';
import type { Backend, BootImage, ReportStage } from '../../actors/host/machine.js';
import type { Rig } from '../../actors/rig/rig.js';
import type { ImageRecipe } from '../../plugin/surface.js';
import type { PinnedImage } from '../../protocol/images.js';
import { completionIn, type CompletionParts } from './completion.js';
import type { RegistryLogins } from './registry-logins.js';

interface Wanted {
  workspace: string;
  image: PinnedImage;
  backend: Backend;
  hasProject: boolean;
}

/** Turns a custom image into what a rig boots. */
export class BootImages {
  /** Without `completion`, an image is taken as it is, even if it lacks tools. */
  constructor(
    private readonly core: Core,
    private readonly logins: RegistryLogins,
    private readonly completion?: CompletionParts,
  ) {}

  async imageFor({ workspace, spec }: Rig, recipe: ImageRecipe, report: ReportStage): Promise<BootImage> {
    if (!spec.image) return recipe;
    const { completing, ...image } = spec.image;
    const backend = choose(this.core.backends, 'backend', spec.backend);
    const hasProject = Boolean(spec.worktree ?? spec.local_worktree ?? spec.repository);
    return this.fit(recipe, { workspace, image, backend, hasProject }, report, completing);
  }

  async fit(recipe: ImageRecipe, wanted: Wanted, report: ReportStage, asItIs = false): Promise<BootImage> {
    const { workspace, image, backend, hasProject } = wanted;
    const parts = asItIs ? undefined : this.completion;
    const completion = parts && { enclosure: backend.enclosure, complete: completionIn(parts, wanted) };
    const login = await this.logins.find(workspace, image.name);
    return this.core.imageStore.fit(recipe, image, { login, hasProject, completion }, report);
  }
}
