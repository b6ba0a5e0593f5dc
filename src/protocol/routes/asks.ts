import { z } from 'zod';
import { askInfo } from '../asks.js';
import { answerRequest, askRequest } from '../requests.js';
import { tagged, toggle } from './route.js';

export const ASK_ROUTES = tagged('asks', {
  'GET /v1/asks': { needs: 'watch', summary: 'List the pending asks', reply: z.object({ asks: z.array(askInfo) }) },
  'POST /v1/rigs/:id/asks': {
    needs: 'change_rigs',
    summary: 'Ask a person for hosts, or put a question. The ask is null if the rig reaches those hosts already',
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
    summary: 'Answer an ask. For a person; the first answer wins',
    body: answerRequest,
    reply: askInfo,
  },
});
