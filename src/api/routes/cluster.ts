import { RigyardError } from '../../protocol/errors.js';
import type { HostInfo } from '../../protocol/hosts.js';
import type { CLUSTER_ROUTES } from '../../protocol/routes/cluster.js';
import type { Service } from '../../service/start-service.js';
import type { Handlers } from '../handlers.js';
import type { PeerAccess } from '../relay.js';

export interface Meters {
  contentType: string;
  answered(request: { method: string; route: string; status: number; seconds: number }): void;
  scrape(hosts: readonly HostInfo[], rigs: readonly { surface: string; state: string }[]): Promise<string>;
}

export interface ClusterWiring {
  peers: PeerAccess;
  meters: Meters;
  /** Resolves when the server has started. Until then, only plugins and probes are answered. */
  opened: Promise<void>;
}

export function clusterHandlers(
  { hosts, held, answerPeer }: Service,
  { peers, meters, opened }: ClusterWiring,
): Handlers<typeof CLUSTER_ROUTES> {
  let isOpen = false;
  void opened.then(() => (isOpen = true));
  return {
    'GET /v1/hosts': async ({ caller }) => ({ hosts: await hosts.list(caller) }),
    'PUT /v1/hosts/:host/drain': ({ caller, params }) => hosts.setDraining(caller, params.host, true),
    'DELETE /v1/hosts/:host/drain': ({ caller, params }) => hosts.setDraining(caller, params.host, false),
    'GET /healthz': () => ({ status: 'ok' }),
    'GET /readyz': async () => {
      if (!isOpen) throw new RigyardError('unavailable', 'The server is starting.');
      await hosts.requireReady();
      return { status: 'ok' };
    },
    'GET /metrics': async ({ caller }, reply) => {
      const rigs = held().map(({ spec, state }) => ({ surface: spec.surface, state }));
      const text = await meters.scrape(await hosts.list(caller), rigs);
      return reply.type(meters.contentType).send(text);
    },
    'POST /peer/:name': async ({ socket, params, body }, reply) =>
      peers.isPeer(socket) ? answerPeer(params.name, body) : reply.callNotFound(),
  };
}
