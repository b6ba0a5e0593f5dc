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
    summary: 'Pull an image, and perhaps set it for a kind of rig. For an admin',
    body: pullRequest,
    ...oneTask,
  },
  'GET /v1/images/tasks/:id': { needs: 'set_images', summary: 'How far a pull or an import is', ...oneTask },
  'DELETE /v1/images': {
    needs: 'set_images',
    summary: 'Remove an image. Running rigs keep theirs. For an admin',
    query: inWorkspace.extend({ image: z.string().max(500).describe("Its name or digest, or a built one's id") }),
    reply: z.object({ removed: z.string() }),
  },
  'DELETE /v1/images/for/:kind': {
    needs: 'set_images',
    summary: "Give new rigs of that kind Rigyard's own image again. For an admin",
    params: { kind: keyword },
    query: inWorkspace,
    reply: imageList,
  },
  'POST /v1/images/prune': {
    needs: 'set_shared_images',
    summary: 'Remove the files that no image or rig needs. For the owner',
    reply: pruned,
  },
  'PUT /v1/images/desktop': {
    needs: 'set_shared_images',
    summary: 'Import a qcow2 desktop, as raw bytes. For the owner',
    query: z.strictObject({ wait }),
    body: 'bytes',
    reply: imageTask,
  },
  'PUT /v1/registries/:registry': {
    needs: 'set_images',
    summary: 'Log a workspace in to a registry. For an admin',
    body: registryLoginRequest,
    ...oneLogin,
  },
  'DELETE /v1/registries/:registry': { needs: 'set_images', summary: 'Forget that login. For an admin', ...oneLogin },
});
