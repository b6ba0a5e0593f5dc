import { z } from 'zod';
import { hostInfo } from '../hosts.js';
import { tagged } from './route.js';

const drain = {
  needs: 'drain_hosts',
  params: { host: z.string().describe('Its name or id') },
  reply: hostInfo,
} as const;
const probe = { needs: 'nothing', probe: true, reply: z.object({ status: z.literal('ok') }) } as const;

export const CLUSTER_ROUTES = tagged('hosts', {
  'GET /v1/hosts': {
    needs: 'see_server',
    summary: 'List the servers that share the store',
    reply: z.object({ hosts: z.array(hostInfo) }),
  },
  'PUT /v1/hosts/:host/drain': {
    ...drain,
    summary: 'Drain a host: new conversations go to other hosts, and its own rigs run until they close',
  },
  'DELETE /v1/hosts/:host/drain': { ...drain, summary: 'Stop draining a host' },
  'GET /healthz': { ...probe, summary: 'Check that the server is running' },
  'GET /readyz': { ...probe, summary: 'Check that the server has started, reaches its store, and is not draining' },
  'GET /metrics': { needs: 'see_server', summary: "Get this server's metrics, for Prometheus" },
  // It exists only on the channel between servers, which has its own authentication.
  'POST /peer/:name': { needs: 'nothing' },
});
