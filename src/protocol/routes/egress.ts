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
    summary: 'Read the rules that apply to a rig, by source',
    reply: egressInfo,
  },
  'PUT /v1/rigs/:id/egress': {
    needs: 'set_rules',
    summary: "Replace a rig's own rules, at once. For a person",
    body: rulesRequest,
    reply: egressInfo,
  },
  'GET /v1/egress': { needs: 'token', summary: 'Read the rules of a workspace or a conversation', ...sharedRules },
  'PUT /v1/egress': {
    needs: 'set_rules',
    summary: 'Replace the rules of a workspace (for an admin) or a conversation, at once',
    body: rulesRequest,
    ...sharedRules,
  },
});
