import { z } from 'zod';
import { askInfo } from '../asks.js';
import { answerRequest, askRequest } from '../requests.js';
import { tagged, toggle } from './route.js';

export const ASK_ROUTES = tagged('asks', {
  'GET /v1/asks': { needs: 'watch', summary: 'List the pending asks', reply: z.object({ asks: z.array(askInfo) }) },
  'POST /v1/rigs/:id/asks': {
    needs: 'change_rigs',
    summary:
      "Ask a person to allow hosts, or to answer a question. The reply's ask is null if the rig may already reach those hosts",
    body: askRequest,
    reply: z.object({ ask: askInfo.nullable() }),
  },
  'GET /v1/rigs/:id/asks/:ask': {
    needs: 'watch',
    summary: 'Read an ask',
    query: z.object({ wait: toggle('Wait up to 25 s for its answer') }),
    reply: askInfo,
  },
  'POST /v1/rigs/:id/asks/:ask/answer': {
    needs: 'answer_asks',
    summary: 'Answer an ask. The first answer wins. People only',
    body: answerRequest,
    reply: askInfo,
  },
});
