import type { WorkspaceEvent } from '../../events/streams.js';
import { RigyardError } from '../../protocol/errors.js';
import { type AddedImage, imageNamed, type RegistryLogin } from '../../protocol/images.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Workspace } from '../workspace/evolve.js';

/** Throws unless the workspace has an image of that name, or room for one more. */
export function requireRoomForImage({ images }: Workspace, name: string): void {
  if (imageNamed(images, name) || images.length < LIMITS.images) return;
  throw new RigyardError('too_large', `A workspace holds at most ${LIMITS.images} images. Remove one.`);
}

export const imageDeciders = {
  /** `kinds` are the kinds of rig that are to use it. A tag that is pulled again keeps the kinds that it had. */
  AddImage({ images }: Workspace, { image, kinds }: { image: AddedImage; kinds: readonly string[] }): WorkspaceEvent[] {
    const old = images.find(({ name }) => name === image.name);
    const isSame = old?.digest === image.digest && old.host_id === image.host_id;
    const chosen = kinds
      .filter((kind) => !old?.used_for.includes(kind))
      .map((kind): WorkspaceEvent => ({ type: 'ImageChosen', data: { kind, name: image.name } }));
    return isSame ? chosen : [{ type: 'ImageAdded', data: image }, ...chosen];
  },

  UnsetImage(_: Workspace, { kind }: { kind: string }): WorkspaceEvent[] {
    return [{ type: 'ImageChosen', data: { kind, name: null } }];
  },

  RemoveImage: (_: Workspace, { name }: { name: string }): WorkspaceEvent[] => [
    { type: 'ImageRemoved', data: { name } },
  ],

  LogInToRegistry(_: Workspace, { login }: { login: RegistryLogin }): WorkspaceEvent[] {
    return [{ type: 'RegistryLoggedIn', data: login }];
  },

  LogOutOfRegistry({ registries }: Workspace, { registry }: { registry: string }): WorkspaceEvent[] {
    if (registries.some((each) => each.registry === registry))
      return [{ type: 'RegistryLoggedOut', data: { registry } }];
    throw new RigyardError('not_found', `This workspace is not logged in to ${registry}.`);
  },
};
