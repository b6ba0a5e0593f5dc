import type { Backend } from '../../actors/host/machine.js';
import type { Workspaces } from '../../actors/workspace/workspaces.js';
import type { ImageRecipe } from '../../plugin/surface.js';
import { invalid } from '../../protocol/errors.js';
import { type CustomImage, imageNamed, type PinnedImage } from '../../protocol/images.js';
import { DEFAULT_WORKSPACE } from '../../protocol/principal.js';

/** A workspace's own images, and the imported desktop. */
export async function imagesOf(workspaces: Workspaces, workspace: string): Promise<CustomImage[]> {
  const own = await workspaces.get(workspace);
  const shared = await workspaces.get(DEFAULT_WORKSPACE);
  return [
    ...own.images.filter(({ source }) => source === 'registry'),
    ...shared.images.filter(({ source }) => source === 'disk'),
  ];
}

/** The custom image of a new rig: the one that its opener names, or else the one that is set for its kind. */
export function imageToOpen(
  images: readonly CustomImage[],
  { kind, recipe, backend }: { kind: string; recipe: ImageRecipe; backend: Backend },
  named: string | null | undefined,
): PinnedImage | undefined {
  const source = backend.enclosure === 'none' ? undefined : recipe.custom?.source;
  if (!source) {
    if (named)
      throw invalid(
        `image: a ${backend.enclosure === 'none' ? backend.name : kind} rig cannot use a custom image. Leave this field out.`,
      );
    return undefined;
  }
  const fitting = images.filter((image) => image.source === source);
  const image = named ? imageNamed(fitting, named) : fitting.find(({ used_for }) => used_for.includes(kind));
  if (named && !image) {
    if (source === 'disk')
      throw invalid('image: a desktop cannot use an image from a registry. The owner can import a disk for it.');
    throw invalid(
      `image: this workspace has no such image for a ${kind} rig. An admin adds one with \`rigyard image pull\`.`,
    );
  }
  if (image?.source === 'disk' && backend.enclosure !== 'vm') {
    throw invalid(`backend: the imported desktop has its own kernel, which a ${backend.name} cannot run. Use qemu.`);
  }
  return image && { name: image.name, source, digest: image.digest };
}
