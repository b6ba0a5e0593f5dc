import { z } from 'zod';
import { keyword } from '../fields.js';
import { registryHost } from '../image-reference.js';
import { imageList, imageTask, pruned, pullRequest, registryLogin, registryLoginRequest } from '../images.js';
import { inWorkspace, tagged, toggle } from './route.js';

const wait = toggle('Answer once the task has ended');
const oneTask = { query: inWorkspace.extend({ wait }), reply: imageTask };
const oneLogin = { params: { registry: registryHost }, query: inWorkspace, reply: registryLogin };

export const IMAGE_ROUTES = tagged('images', {
  'GET /v1/images': { needs: 'token', summary: "List a workspace's images", query: inWorkspace, reply: imageList },
  'POST /v1/images': {
    needs: 'set_images',
    summary: 'Pull an image, and optionally make it the default for a kind of rig. Admins only',
    body: pullRequest,
    ...oneTask,
  },
  'GET /v1/images/tasks/:id': { needs: 'set_images', summary: 'Get the progress of a pull or an import', ...oneTask },
  'DELETE /v1/images': {
    needs: 'set_images',
    summary: 'Remove an image. Running rigs are not affected. Admins only',
    query: inWorkspace.extend({ image: z.string().max(500).describe("Its name or digest, or a built one's id") }),
    reply: z.object({ removed: z.string() }),
  },
  'DELETE /v1/images/for/:kind': {
    needs: 'set_images',
    summary: "Go back to Rigyard's own image for new rigs of that kind. Admins only",
    params: { kind: keyword },
    query: inWorkspace,
    reply: imageList,
  },
  'POST /v1/images/prune': {
    needs: 'set_shared_images',
    summary: 'Remove the files that no image or rig needs. Owner only',
    reply: pruned,
  },
  'PUT /v1/images/desktop': {
    needs: 'set_shared_images',
    summary: 'Import a qcow2 desktop disk, as raw bytes. Owner only',
    query: z.strictObject({ wait }),
    body: 'bytes',
    reply: imageTask,
  },
  'PUT /v1/registries/:registry': {
    needs: 'set_images',
    summary: "Store a workspace's login for a registry. Admins only",
    body: registryLoginRequest,
    ...oneLogin,
  },
  'DELETE /v1/registries/:registry': {
    needs: 'set_images',
    summary: "Remove a workspace's login for a registry. Admins only",
    ...oneLogin,
  },
});
