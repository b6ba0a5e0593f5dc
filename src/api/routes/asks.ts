import type { ASK_ROUTES } from '../../protocol/routes/asks.js';
import type { Service } from '../../service/start-service.js';
import { longPoll } from '../context.js';
import type { Handlers } from '../handlers.js';

export const askHandlers = ({ asks }: Service): Handlers<typeof ASK_ROUTES> => ({
  'GET /v1/asks': async ({ caller }) => ({ asks: await asks.pending(caller) }),
  'POST /v1/rigs/:id/asks': async ({ caller, params, body }) => ({ ask: await asks.open(caller, params.id, body) }),
  'GET /v1/rigs/:id/asks/:ask': async ({ caller, params, query }, reply) => {
    using poll = longPoll(reply);
    return await asks.get(caller, params.id, params.ask, query.wait ? poll.signal : undefined);
  },
  'POST /v1/rigs/:id/asks/:ask/answer': ({ caller, params, body }) =>
    asks.answer(caller, params.id, params.ask, body.answer),
});
