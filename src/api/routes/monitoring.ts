import { z } from 'zod';
import { RigyardError } from '../../protocol/errors.js';
import type { HostInfo } from '../../protocol/hosts.js';
import type { Service } from '../../service/service.js';
import type { App } from '../context.js';

export interface Meters {
  contentType: string;
  answered(request: { method: string; route: string; status: number; seconds: number }): void;
  scrape(hosts: readonly HostInfo[], rigs: readonly { surface: string; state: string }[]): Promise<string>;
}

const tags = ['hosts'];
const probe = (summary: string) => ({
  config: { public: true, probe: true },
  schema: { tags, summary, security: [], response: { 200: z.object({ status: z.literal('ok') }) } },
});

export function monitoringRoutes(app: App, { hosts, held }: Service, meters: Meters, opened: Promise<void>): void {
  let isOpen = false;
  void opened.then(() => (isOpen = true));

  app.addHook('onResponse', async ({ method, routeOptions }, { raw, elapsedTime }) => {
    meters.answered({ method, route: routeOptions.url ?? 'none', status: raw.statusCode, seconds: elapsedTime / 1000 });
  });

  app.get('/healthz', probe('Whether the server runs'), async () => ({ status: 'ok' }) as const);

  app.get('/readyz', probe('Whether it has started, reaches its store, and is not draining'), async () => {
    if (!isOpen) throw new RigyardError('unavailable', 'The server is starting.');
    await hosts.requireReady();
    return { status: 'ok' } as const;
  });

  app.get(
    '/metrics',
    { schema: { tags, summary: "This server's figures, for Prometheus" } },
    async ({ caller }, reply) => {
      const rigs = held().map(({ spec, state }) => ({ surface: spec.surface, state }));
      const text = await meters.scrape(await hosts.list(caller), rigs);
      return reply.type(meters.contentType).send(text);
    },
  );
}
