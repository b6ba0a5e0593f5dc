import type { EGRESS_ROUTES } from '../../protocol/routes/egress.js';
import type { Service } from '../../service/start-service.js';
import type { Handlers } from '../handlers.js';

export const egressHandlers = ({ rigs, egress }: Service): Handlers<typeof EGRESS_ROUTES> => ({
  'GET /v1/rigs/:id/egress': async ({ caller, params }) => egress.ofRig(await rigs.live(caller, params.id)),
  'PUT /v1/rigs/:id/egress': async ({ caller, params, body }) =>
    egress.changeForRig(caller, await rigs.live(caller, params.id), body),
  'POST /v1/rigs/:id/egress': async ({ caller, params, body: { expires_in, ...change } }) =>
    egress.changeForRig(caller, await rigs.live(caller, params.id), { ...change, forMs: expires_in ?? undefined }),
  'GET /v1/egress': ({ caller, workspace, query: { conversation = null } }) =>
    egress.shared(caller, { workspace, conversation }),
  'PUT /v1/egress': ({ caller, workspace, query: { conversation = null }, body }) =>
    egress.changeShared(caller, { workspace, conversation }, body),
  'POST /v1/egress': ({ caller, workspace, query: { conversation = null }, body: { expires_in, ...change } }) =>
    egress.changeShared(caller, { workspace, conversation }, { ...change, forMs: expires_in ?? undefined }),
});
