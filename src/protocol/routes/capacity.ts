import { z } from 'zod';
import { bridgeRequest, offer, quota, quotaRequest, serverInfo, usageInfo } from '../admin.js';
import { keyword, label } from '../fields.js';
import { inWorkspace, tagged } from './route.js';

const offers = z.object({ offers: z.array(offer) });
const quotas = { query: inWorkspace, reply: z.object({ quotas: z.array(quota) }) };
const oneQuota = { ...quotas, params: { name: label.describe('A person, an agent, or * for each person') } };

export const CAPACITY_ROUTES = tagged('admin', {
  'GET /v1/offers': {
    needs: 'token',
    summary: 'List the kinds of rig that this server can boot, and why any cannot',
    reply: offers,
  },
  'PUT /v1/bridges/:surface': {
    needs: 'install_bridges',
    summary: 'Download and install WebDriverAgent for `ios`, if it has this checksum. Admins only',
    params: { surface: keyword },
    body: bridgeRequest,
    reply: offers,
  },
  'GET /v1/server': {
    needs: 'see_server',
    summary: "Get the server's version and warnings. Admins only",
    reply: serverInfo,
  },
  'GET /v1/usage': {
    needs: 'see_server',
    summary: 'Get the processor time and memory that live rigs use. Admins only',
    reply: usageInfo,
  },
  'GET /v1/quotas': { needs: 'token', summary: "List a workspace's quotas", ...quotas },
  'PUT /v1/quotas/:name': {
    needs: 'set_quotas',
    summary: 'Limit the live rigs and memory of a person or an agent. Admins only',
    body: quotaRequest,
    ...oneQuota,
  },
  'DELETE /v1/quotas/:name': { needs: 'set_quotas', summary: 'Remove a quota. Admins only', ...oneQuota },
});
