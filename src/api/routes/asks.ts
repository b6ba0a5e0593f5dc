import { z } from 'zod';
import { AbortScope } from '../../protocol/abort.js';
import { askInfo } from '../../protocol/asks.js';
import { answerRequest, askRequest } from '../../protocol/requests.js';
import type { Service } from '../../service/service.js';
import { type App, hangUpOf, LONG_POLL_MS, rigParams } from '../context.js';

const tags = ['asks'];
const oneAsk = { tags, params: rigParams.extend({ ask: z.string() }), response: { 200: askInfo } };

export function askRoutes(app: App, { asks }: Service): void {
  app.get(
    '/v1/asks',
    { schema: { tags, summary: 'List the pending asks', response: { 200: z.object({ asks: z.array(askInfo) }) } } },
    async ({ caller }) => ({ asks: await asks.pending(caller) }),
  );

  app.post(
    '/v1/rigs/:id/asks',
    {
      schema: {
        tags,
        summary: 'Ask a person for hosts, or put a question. The ask is null if the rig reaches those hosts already',
        params: rigParams,
        body: askRequest,
        response: { 200: z.object({ ask: askInfo.nullable() }) },
      },
    },
    async ({ caller, params, body }) => ({ ask: await asks.open(caller, params.id, body) }),
  );

  app.get(
    '/v1/rigs/:id/asks/:ask',
    {
      schema: {
        ...oneAsk,
        summary: 'Read an ask',
        querystring: z.object({ wait: z.stringbool().default(false).describe('Wait up to 25 s for its answer') }),
      },
    },
    async ({ caller, params, query }, reply) => {
      using patience = new AbortScope(hangUpOf(reply)).abortAfter(LONG_POLL_MS, () => undefined);
      return await asks.get(caller, params.id, params.ask, query.wait ? patience.signal : undefined);
    },
  );

  app.post(
    '/v1/rigs/:id/asks/:ask/answer',
    { schema: { ...oneAsk, summary: 'Answer an ask. For a person; the first answer wins', body: answerRequest } },
    ({ caller, params, body }) => asks.answer(caller, params.id, params.ask, body.answer),
  );
}
