import { z } from 'zod';
import { carriedFacts, rescueInfo } from '../rescues.js';
import { tagged } from './route.js';

export const RESCUE_ROUTES = tagged('rescues', {
  'GET /v1/rescues': {
    needs: 'read_files',
    summary: "List the work that was saved from rigs, oldest first. The rig's action `carry_back` delivers it",
    query: z.object({ rig: z.string().trim().optional() }),
    reply: z.object({ rescues: z.array(rescueInfo) }),
  },
  'GET /v1/rescues/:id/archive': {
    needs: 'read_files',
    summary: 'Download a rescue, so that a client can carry it back into a local folder',
  },
  'POST /v1/rescues/:id/carried': {
    needs: 'read_files',
    summary: 'Record that a client has carried a rescue back',
    body: carriedFacts,
    reply: rescueInfo,
  },
  'DELETE /v1/rescues/:id': {
    needs: 'remove_rescues',
    summary: 'Remove a rescue for good. People only',
    reply: rescueInfo,
  },
});
