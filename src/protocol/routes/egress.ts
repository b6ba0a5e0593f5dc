import { z } from 'zod';
import { egressInfo } from '../egress.js';
import { label } from '../fields.js';
import { rulesRequest } from '../requests.js';
import { inWorkspace, tagged } from './route.js';

const sharedRules = {
  query: inWorkspace.extend({
    conversation: label.optional().describe("That conversation's rules, in place of the workspace's"),
  }),
  reply: z.object({ allow: z.array(z.string()) }),
};

export const EGRESS_ROUTES = tagged('egress', {
  'GET /v1/rigs/:id/egress': {
    needs: 'watch',
    summary: 'Read the egress rules that apply to a rig, grouped by source',
    reply: egressInfo,
  },
  'PUT /v1/rigs/:id/egress': {
    needs: 'set_rules',
    summary: "Replace a rig's own egress rules, with immediate effect. People only",
    body: rulesRequest,
    reply: egressInfo,
  },
  'GET /v1/egress': {
    needs: 'token',
    summary: 'Read the egress rules of a workspace or a conversation',
    ...sharedRules,
  },
  'PUT /v1/egress': {
    needs: 'set_rules',
    summary: 'Replace the egress rules of a workspace (admins only) or a conversation, with immediate effect',
    body: rulesRequest,
    ...sharedRules,
  },
});
