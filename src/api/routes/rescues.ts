import { Readable } from 'node:stream';
import type { RESCUE_ROUTES } from '../../protocol/routes/rescues.js';
import type { Service } from '../../service/start-service.js';
import type { Handlers } from '../handlers.js';

export const rescueHandlers = ({ rescues }: Service): Handlers<typeof RESCUE_ROUTES> => ({
  'GET /v1/rescues': async ({ caller, query }) => ({ rescues: await rescues.list(caller, query.rig) }),
  'GET /v1/rescues/:id/archive': async ({ caller, params }, reply) => {
    reply.endWithToken();
    return reply.type('application/x-tar').send(Readable.from(await rescues.read(caller, params.id)));
  },
  'POST /v1/rescues/:id/carried': ({ caller, params, body }) => rescues.noteCarried(caller, params.id, body),
  'DELETE /v1/rescues/:id': ({ caller, params }) => rescues.remove(caller, params.id),
});
