import { z } from 'zod';
import { bridgeRequest, offer, quota, quotaRequest, serverInfo, usageInfo } from '../admin.js';
import { keyword, label } from '../fields.js';
import { inWorkspace, tagged } from './route.js';

const offers = z.object({ offers: z.array(offer) });
const quotas = { query: inWorkspace, reply: z.object({ quotas: z.array(quota) }) };
const oneQuota = { ...quotas, params: { name: label.describe('A person, an agent, or * for each person') } };

export const CAPACITY_ROUTES = tagged('admin', {
  'GET /v1/offers': { needs: 'token', summary: 'What this server can boot, and why not', reply: offers },
  'PUT /v1/bridges/:surface': {
    needs: 'install_bridges',
    summary: 'Fetch and keep the automation bridge of ios, if it has this checksum. For an admin',
    params: { surface: keyword },
    body: bridgeRequest,
    reply: offers,
  },
  'GET /v1/server': { needs: 'see_server', summary: 'Its version and warnings. For admins', reply: serverInfo },
  'GET /v1/usage': {
    needs: 'see_server',
    summary: 'The processor time and memory that live rigs take. For admins',
    reply: usageInfo,
  },
  'GET /v1/quotas': { needs: 'token', summary: "List a workspace's quotas", ...quotas },
  'PUT /v1/quotas/:name': {
    needs: 'set_quotas',
    summary: 'Limit the live rigs and memory of a principal. For an admin',
    body: quotaRequest,
    ...oneQuota,
  },
  'DELETE /v1/quotas/:name': { needs: 'set_quotas', summary: 'Remove a quota. For an admin', ...oneQuota },
});
