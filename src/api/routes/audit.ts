import { Readable } from 'node:stream';
import { stringify } from 'csv-stringify/sync';
import { z } from 'zod';
import { oneOf } from '../../protocol/fields.js';
import { type AuditEvent, type AuditPage, auditFilter, auditPage, cursor, pageSize } from '../../protocol/history.js';
import { toJson } from '../../protocol/json.js';
import { printedSeal, verdict } from '../../protocol/verdict.js';
import type { Service } from '../../service/service.js';
import { type App, hangUpOf } from '../context.js';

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

export function auditRoutes(app: App, { history }: Service): void {
  const tags = ['audit'];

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

  app.post(
    '/v1/audit/verify',
    {
      schema: {
        tags,
        summary: 'Check the whole log, and get its seal. For admins',
        body: z.strictObject({ seal: printedSeal.optional().describe('An earlier seal, to check the log against') }),
        response: { 200: verdict },
      },
    },
    ({ caller, body }, reply) => history.verify(caller, body.seal, hangUpOf(reply)),
  );
}
