import { z } from 'zod';
import { addedImage, registryLogin } from '../protocol/images.js';

/** The imported desktop disk is in the default workspace's stream, and serves all workspaces. */
export const IMAGE_EVENTS = {
  ImageAdded: addedImage.describe('The image was pulled or imported, and replaces any image of that name'),
  ImageRemoved: addedImage.pick({ name: true }).describe('New rigs can no longer use the image'),
  ImageChosen: z
    .object({ kind: z.string(), name: z.string().nullable() })
    .describe("New rigs of that kind use the image. If `name` is null, they use Rigyard's own"),
  RegistryLoggedIn: registryLogin.describe('The workspace stored a login for that registry'),
  RegistryLoggedOut: registryLogin.pick({ registry: true }).describe('The workspace removed that login'),
};
