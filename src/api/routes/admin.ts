import { z } from 'zod';
import { bridgeRequest, offer, quota, quotaRequest, serverInfo, usageInfo } from '../../protocol/admin.js';
import { keyword, label } from '../../protocol/fields.js';
import type { Service } from '../../service/service.js';
import type { App } from '../context.js';

const tags = ['admin'];
const quotas = {
  tags,
  querystring: z.strictObject({ workspace: label.optional().describe("Default: the caller's") }),
  response: { 200: z.object({ quotas: z.array(quota) }) },
};
const oneQuota = { ...quotas, params: z.object({ name: label.describe('A person, an agent, or * for each person') }) };

export function adminRoutes(app: App, { admin }: Service): void {
  app.get(
    '/v1/offers',
    {
      schema: {
        tags,
        summary: 'What this server can boot, and why not',
        response: { 200: z.object({ offers: z.array(offer) }) },
      },
    },
    async () => ({ offers: await admin.offers() }),
  );

  app.put(
    '/v1/bridges/:surface',
    {
      schema: {
        tags,
        summary: 'Fetch and keep the automation bridge of ios, if it has this checksum. For an admin',
        params: z.object({ surface: keyword }),
        body: bridgeRequest,
        response: { 200: z.object({ offers: z.array(offer) }) },
      },
    },
    async ({ caller, params, body }) => ({ offers: await admin.installBridge(caller, params.surface, body.sha256) }),
  );

  app.get(
    '/v1/server',
    { schema: { tags, summary: 'Its version and warnings. For admins', response: { 200: serverInfo } } },
    ({ caller }) => admin.server(caller),
  );

  app.get(
    '/v1/usage',
    {
      schema: {
        tags,
        summary: 'The processor time and memory that live rigs take. For admins',
        response: { 200: usageInfo },
      },
    },
    ({ caller }) => admin.usage(caller),
  );

  app.get('/v1/quotas', { schema: { ...quotas, summary: "List a workspace's quotas" } }, async ({ caller, query }) => ({
    quotas: await admin.quotas(caller, query.workspace ?? caller.workspace),
  }));

  app.put(
    '/v1/quotas/:name',
    {
      schema: {
        ...oneQuota,
        summary: 'Limit the live rigs and memory of a principal. For an admin',
        body: quotaRequest,
      },
    },
    async ({ caller, query, params, body }) => ({
      quotas: await admin.setQuota(caller, query.workspace ?? caller.workspace, params.name, body),
    }),
  );

  app.delete(
    '/v1/quotas/:name',
    { schema: { ...oneQuota, summary: 'Remove a quota. For an admin' } },
    async ({ caller, query, params }) => ({
      quotas: await admin.removeQuota(caller, query.workspace ?? caller.workspace, params.name),
    }),
  );
}
