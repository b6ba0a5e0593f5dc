import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { cursor, historyPage, pageSize } from '../../protocol/history.js';
import type { Service } from '../../service/service.js';
import { type App, rigParams } from '../context.js';
import { CallerSocket, upgradeRequired } from '../socket.js';

export function historyRoutes(app: App, { history, sessions }: Service): void {
  const tags = ['history'];

  app.get(
    '/v1/rigs/:id/events',
    {
      schema: {
        tags,
        summary: "Read a rig's history",
        params: rigParams,
        querystring: z.object({ after: z.coerce.number().int().min(0).default(0), limit: pageSize }),
        response: { 200: historyPage },
      },
    },
    ({ caller, params, query }) => history.ofRig(caller, params.id, query.after, query.limit),
  );

  app.get(
    '/v1/events/head',
    { schema: { tags, summary: "The feed's present cursor", response: { 200: z.object({ cursor: z.string() }) } } },
    async () => ({ cursor: (await history.start(undefined)) ?? '0' }),
  );

  const starts = new WeakMap<FastifyRequest, string | null>();
  app.route({
    method: 'GET',
    url: '/v1/events',
    schema: {
      tags,
      summary: 'The live feed',
      description:
        'A WebSocket. Each text frame is one event that the caller may see, with its `cursor`. It starts at the ' +
        'present, or after the given cursor; `after=0` starts at the beginning.',
      querystring: z.object({ after: cursor }),
    },
    // Before the socket opens, so that a caller who then acts sees what follows.
    preHandler: async (request) => void starts.set(request, await history.start(request.query.after)),
    handler: upgradeRequired,
    wsHandler: (socket, request) =>
      CallerSocket.serve(socket, request, sessions, async (peer) => {
        for await (const event of history.feed(request.caller, starts.get(request) ?? null, peer.signal)) {
          await peer.send(event);
        }
      }),
  });
}
