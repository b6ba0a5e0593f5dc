import { DEFAULT_WORKSPACE } from '../../protocol/principal.js';
import type { IMAGE_ROUTES } from '../../protocol/routes/images.js';
import type { Service } from '../../service/start-service.js';
import { callerSignal } from '../context.js';
import type { Handlers } from '../handlers.js';

export const imageHandlers = ({ images }: Service): Handlers<typeof IMAGE_ROUTES> => ({
  'GET /v1/images': ({ caller, workspace }) => images.list(caller, workspace),
  'POST /v1/images': async ({ caller, workspace, query, body }, reply) => {
    const { id } = await images.pull(caller, workspace, body);
    return images.task(caller, workspace, id, query.wait ? callerSignal(reply) : undefined);
  },
  'GET /v1/images/tasks/:id': ({ caller, workspace, query, params }, reply) =>
    images.task(caller, workspace, params.id, query.wait ? callerSignal(reply) : undefined),
  'DELETE /v1/images': async ({ caller, workspace, query }) => ({
    removed: await images.remove(caller, workspace, query.image),
  }),
  'DELETE /v1/images/for/:kind': async ({ caller, workspace, params }) => {
    await images.unset(caller, workspace, params.kind);
    return images.list(caller, workspace);
  },
  'POST /v1/images/prune': ({ caller }) => images.prune(caller),
  'PUT /v1/images/desktop': async ({ caller, query, raw }, reply) => {
    // A refusal must not take the connection with it.
    const { id } = await images.importDisk(caller, raw.iterator({ destroyOnReturn: false }));
    return images.task(caller, DEFAULT_WORKSPACE, id, query.wait ? callerSignal(reply) : undefined);
  },
  'PUT /v1/registries/:registry': ({ caller, workspace, params, body }) =>
    images.logins.logIn(caller, workspace, params.registry, body),
  'DELETE /v1/registries/:registry': ({ caller, workspace, params }) =>
    images.logins.logOut(caller, workspace, params.registry),
});
