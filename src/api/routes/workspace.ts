import type { WORKSPACE_ROUTES } from '../../protocol/routes/workspace.js';
import type { Service } from '../../service/start-service.js';
import type { Handlers } from '../handlers.js';

export const workspaceHandlers = ({ rigs, secrets, clipboards }: Service): Handlers<typeof WORKSPACE_ROUTES> => ({
  'GET /v1/secrets': async ({ caller, workspace }) => ({ secrets: await secrets.list(caller, workspace) }),
  'PUT /v1/secrets/:name': ({ caller, workspace, params, body }) => secrets.set(caller, workspace, params.name, body),
  'DELETE /v1/secrets/:name': ({ caller, workspace, params }) => secrets.remove(caller, workspace, params.name),
  'GET /v1/rigs/:id/secrets': async ({ caller, params }) => ({
    secrets: await secrets.listForRig((await rigs.live(caller, params.id)).rig),
  }),
  'PUT /v1/rigs/:id/secrets/:name': async ({ caller, params, body }) =>
    secrets.setForRig(caller, (await rigs.live(caller, params.id)).rig, params.name, body),
  'DELETE /v1/rigs/:id/secrets/:name': async ({ caller, params }) =>
    secrets.removeFromRig(caller, (await rigs.live(caller, params.id)).rig, params.name),
  'GET /v1/me/clipboard': ({ caller }) => clipboards.of(caller),
  'PUT /v1/me/clipboard': ({ caller, body }) => clipboards.choose(caller, body),
});
