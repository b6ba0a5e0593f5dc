import { z } from 'zod';
import { egressInfo } from '../../protocol/egress.js';
import { label } from '../../protocol/fields.js';
import { rulesRequest } from '../../protocol/requests.js';
import type { Service } from '../../service/service.js';
import { type App, rigParams } from '../context.js';

const tags = ['egress'];
const ofRig = { tags, params: rigParams, response: { 200: egressInfo } };
const shared = {
  tags,
  querystring: z.strictObject({
    workspace: label.optional().describe("Default: the caller's"),
    conversation: label.optional().describe("That conversation's rules, in place of the workspace's"),
  }),
  response: { 200: z.object({ allow: z.array(z.string()) }) },
};

export function egressRoutes(app: App, { rigs, egress }: Service): void {
  app.get(
    '/v1/rigs/:id/egress',
    { schema: { ...ofRig, summary: 'Read the rules that apply to a rig, by source' } },
    async ({ caller, params }) => egress.ofRig(await rigs.live(caller, params.id)),
  );

  app.put(
    '/v1/rigs/:id/egress',
    { schema: { ...ofRig, summary: "Replace a rig's own rules, at once. For a person", body: rulesRequest } },
    async ({ caller, params, body }) => egress.setForRig(caller, await rigs.live(caller, params.id), body.allow),
  );

  app.get(
    '/v1/egress',
    { schema: { ...shared, summary: 'Read the rules of a workspace or a conversation' } },
    async ({ caller, query: { workspace = caller.workspace, conversation = null } }) => ({
      allow: await egress.shared(caller, { workspace, conversation }),
    }),
  );

  app.put(
    '/v1/egress',
    {
      schema: {
        ...shared,
        summary: 'Replace the rules of a workspace (for an admin) or a conversation, at once',
        body: rulesRequest,
      },
    },
    async ({ caller, body, query: { workspace = caller.workspace, conversation = null } }) => ({
      allow: await egress.changeShared(caller, { workspace, conversation }, () => body.allow),
    }),
  );
}
