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
      summary: 'Get the cursor of the latest event',
      reply: z.object({ cursor: z.string() }),
    },
    'GET /v1/events': {
      needs: 'watch',
      summary: 'Follow the live feed of events',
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
      summary: 'Read the audit log: one page as JSON, or every match as CSV or JSON lines. Admins only',
      query: auditFilter.extend({ after: cursor, limit: pageSize, format: oneOf(['json', 'csv', 'jsonl']).optional() }),
      reply: auditPage,
    },
    'POST /v1/audit/verify': {
      needs: 'read_audit',
      summary: 'Verify the whole log, and get its seal. Admins only',
      body: z.strictObject({ seal: printedSeal.optional().describe('An earlier seal, to check the log against') }),
      reply: verdict,
    },
  }),
};
