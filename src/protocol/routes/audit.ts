import { z } from 'zod';
import { oneOf } from '../fields.js';
import { auditFilter, auditPage, cursor, historyPage, pageSize } from '../history.js';
import { printedSeal, verdict } from '../verdict.js';
import { tagged } from './route.js';

export const AUDIT_ROUTES = {
  ...tagged('history', {
    'GET /v1/rigs/:id/events': {
      needs: 'watch',
      summary: "Read a rig's history",
      query: z.object({ after: z.coerce.number().int().min(0).default(0), limit: pageSize }),
      reply: historyPage,
    },
    'GET /v1/events/head': {
      needs: 'token',
      summary: "The feed's present cursor",
      reply: z.object({ cursor: z.string() }),
    },
    'GET /v1/events': {
      needs: 'watch',
      summary: 'The live feed',
      description:
        'A WebSocket. Each text frame is one event that the caller may see, with its `cursor`. It starts at the ' +
        'present, or after the given cursor; `after=0` starts at the beginning.',
      query: z.object({ after: cursor }),
      websocket: true,
    },
  }),

  ...tagged('audit', {
    'GET /v1/audit': {
      needs: 'read_audit',
      summary: 'Read the audit log: a page as JSON, or all that matches as CSV or JSON lines. For admins',
      query: auditFilter.extend({ after: cursor, limit: pageSize, format: oneOf(['json', 'csv', 'jsonl']).optional() }),
      reply: auditPage,
    },
    'POST /v1/audit/verify': {
      needs: 'read_audit',
      summary: 'Check the whole log, and get its seal. For admins',
      body: z.strictObject({ seal: printedSeal.optional().describe('An earlier seal, to check the log against') }),
      reply: verdict,
    },
  }),
};
