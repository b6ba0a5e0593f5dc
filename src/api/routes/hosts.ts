import { z } from 'zod';
import { hostInfo } from '../../protocol/hosts.js';
import type { Service } from '../../service/service.js';
import type { App } from '../context.js';

const tags = ['hosts'];
const oneHost = {
  tags,
  params: z.object({ host: z.string().describe('Its name or id') }),
  response: { 200: hostInfo },
};

export function hostRoutes(app: App, { hosts }: Service): void {
  app.get(
    '/v1/hosts',
    {
      schema: {
        tags,
        summary: 'List the servers that share the store',
        response: { 200: z.object({ hosts: z.array(hostInfo) }) },
      },
    },
    async ({ caller }) => ({ hosts: await hosts.list(caller) }),
  );

  app.put(
    '/v1/hosts/:host/drain',
    { schema: { ...oneHost, summary: 'Send new conversations to other hosts, and let its rigs end' } },
    ({ caller, params }) => hosts.setDraining(caller, params.host, true),
  );

  app.delete('/v1/hosts/:host/drain', { schema: { ...oneHost, summary: 'End a drain' } }, ({ caller, params }) =>
    hosts.setDraining(caller, params.host, false),
  );
}
