import type { EGRESS_ROUTES } from '../../protocol/routes/egress.js';
import type { Service } from '../../service/start-service.js';
import type { Handlers } from '../handlers.js';

export const egressHandlers = ({ rigs, egress }: Service): Handlers<typeof EGRESS_ROUTES> => ({
  'GET /v1/rigs/:id/egress': async ({ caller, params }) => egress.ofRig(await rigs.live(caller, params.id)),
  'PUT /v1/rigs/:id/egress': async ({ caller, params, body }) =>
    egress.setForRig(caller, await rigs.live(caller, params.id), body.allow),
  'GET /v1/egress': async ({ caller, workspace, query: { conversation = null } }) => ({
    allow: await egress.shared(caller, { workspace, conversation }),
  }),
  'PUT /v1/egress': async ({ caller, workspace, query: { conversation = null }, body }) => ({
    allow: await egress.changeShared(caller, { workspace, conversation }, body.allow),
  }),
});
