import type { CAPACITY_ROUTES } from '../../protocol/routes/capacity.js';
import type { Service } from '../../service/start-service.js';
import type { Handlers } from '../handlers.js';

export const capacityHandlers = ({ admin }: Service): Handlers<typeof CAPACITY_ROUTES> => ({
  'GET /v1/offers': async () => ({ offers: await admin.offers() }),
  'PUT /v1/bridges/:surface': async ({ caller, params, body }) => ({
    offers: await admin.installBridge(caller, params.surface, body.sha256),
  }),
  'GET /v1/server': ({ caller }) => admin.server(caller),
  'GET /v1/usage': ({ caller }) => admin.usage(caller),
  'GET /v1/quotas': async ({ caller, workspace }) => ({ quotas: await admin.quotas(caller, workspace) }),
  'PUT /v1/quotas/:name': async ({ caller, workspace, params, body }) => ({
    quotas: await admin.setQuota(caller, workspace, params.name, body),
  }),
  'DELETE /v1/quotas/:name': async ({ caller, workspace, params }) => ({
    quotas: await admin.removeQuota(caller, workspace, params.name),
  }),
});
