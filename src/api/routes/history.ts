import { Readable } from 'node:stream';
import { stringify } from 'csv-stringify/sync';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { oneOf } from '../../protocol/fields.js';
import {
  type AuditEvent,
  type AuditPage,
  auditFilter,
  auditPage,
  historyPage,
  pageSize,
} from '../../protocol/history.js';
import { toJson } from '../../protocol/json.js';
import type { Service } from '../../service/service.js';
import { type App, rigParams } from '../context.js';
import { Peer, upgradeRequired } from '../socket.js';

const CSV_COLUMNS = [
  'at',
  'workspace',
  'conversation',
  'rig',
  'version',
  'type',
  'by',
  'by_kind',
  'by_person',
  'data',
  'hash',
];

const csv = (rows: unknown[][]): string =>
  stringify(rows, { escape_formulas: true, record_delimiter: 'windows', quoted_match: /[\r\n]/ });

function csvRow({ at, workspace, conversation, rig, version, type, by, data, hash }: AuditEvent): unknown[] {
  return [at, workspace, conversation, rig, version, type, by.name, by.kind, by.person, toJson(data), hash];
}

const EXPORTS = {
  csv: { type: 'text/csv', head: csv([CSV_COLUMNS]), body: (events: AuditEvent[]) => csv(events.map(csvRow)) },
  jsonl: {
    type: 'application/x-ndjson',
    head: '',
    body: (events: AuditEvent[]) => events.map((event) => `${toJson(event)}\n`).join(''),
  },
};

export function historyRoutes(app: App, { history, sessions }: Service): void {
  const tags = ['history'];
  const cursor = z.string().trim().max(200).optional();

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
    '/v1/audit',
    {
      schema: {
        tags,
        summary: 'Read the audit log: a page as JSON, or all that matches as CSV or JSON lines. For admins',
        querystring: auditFilter.extend({
          after: cursor,
          limit: pageSize,
          format: oneOf(['json', 'csv', 'jsonl']).optional(),
        }),
        response: { 200: auditPage },
      },
    },
    async ({ caller, query: { format = 'json', after = null, ...filter } }, reply) => {
      const first = await history.audit(caller, { ...filter, after });
      if (format === 'json') return first;
      const { type, head, body } = EXPORTS[format];
      async function* text(page: AuditPage): AsyncGenerator<string> {
        yield head + body(page.events);
        while (page.next !== null) {
          page = await history.audit(caller, { ...filter, after: page.next });
          yield body(page.events);
        }
      }
      const stream = Readable.from(text(first), { objectMode: false });
      return reply.type(`${type}; charset=utf-8`).send(stream as never);
    },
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
      Peer.serve(socket, request, sessions, async (peer) => {
        for await (const event of history.feed(request.caller, starts.get(request) ?? null, peer.signal)) {
          await peer.send(event);
        }
      }),
  });
}
