import { Readable } from 'node:stream';
import type { AuditPage } from '../../protocol/history.js';
import type { AUDIT_ROUTES } from '../../protocol/routes/audit.js';
import type { Service } from '../../service/start-service.js';
import { callerSignal } from '../context.js';
import type { Handlers } from '../handlers.js';
import { AUDIT_FORMATS } from '../exports/audit-formats.js';

export const auditHandlers = ({ history }: Service): Handlers<typeof AUDIT_ROUTES> => ({
  'GET /v1/rigs/:id/events': ({ caller, params, query }) => history.ofRig(caller, params.id, query.after, query.limit),
  'GET /v1/events/head': async () => ({ cursor: (await history.start(undefined)) ?? '0' }),
  'GET /v1/events': async ({ caller, query }) => {
    // The start is fixed before the socket opens, so that a caller who then acts sees what follows.
    const start = await history.start(query.after);
    return async (socket) => {
      for await (const event of history.feed(caller, start, socket.signal)) await socket.send(event);
    };
  },
  'GET /v1/audit': async ({ caller, query: { format = 'json', after = null, ...filter } }, reply) => {
    const first = await history.audit(caller, { ...filter, after });
    if (format === 'json') return first;
    const { type, head, body } = AUDIT_FORMATS[format];
    async function* text(page: AuditPage): AsyncGenerator<string> {
      yield head + body(page.events);
      while (page.next !== null) {
        page = await history.audit(caller, { ...filter, after: page.next });
        yield body(page.events);
      }
    }
    reply.type(`${type}; charset=utf-8`);
    return Readable.from(text(first), { objectMode: false });
  },
  'POST /v1/audit/verify': ({ caller, body }, reply) => history.verify(caller, body.seal, callerSignal(reply)),
});
