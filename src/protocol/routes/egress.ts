import { egressInfo, sharedRules } from '../egress.js';
import { label } from '../fields.js';
import { rulesChange, rulesRequest } from '../requests.js';
import { inWorkspace, tagged } from './route.js';

const ofScope = {
  query: inWorkspace.extend({
    conversation: label.optional().describe("That conversation's rules, in place of the workspace's"),
  }),
  reply: sharedRules,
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
  'POST /v1/rigs/:id/egress': {
    needs: 'set_rules',
    summary: "Add or remove some of a rig's own egress rules, and leave the others. People only",
    body: rulesChange,
    reply: egressInfo,
  },
  'GET /v1/egress': {
    needs: 'token',
    summary: 'Read the egress rules of a workspace or a conversation',
    ...ofScope,
  },
  'PUT /v1/egress': {
    needs: 'set_rules',
    summary: 'Replace the egress rules of a workspace (admins only) or a conversation, with immediate effect',
    body: rulesRequest,
    ...ofScope,
  },
  'POST /v1/egress': {
    needs: 'set_rules',
    summary: 'Add or remove some egress rules of a workspace (admins only) or a conversation, and leave the others',
    body: rulesChange,
    ...ofScope,
  },
});
