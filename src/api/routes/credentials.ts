import { z } from 'zod';
import { loginInfo, secretInfo } from '../../protocol/credentials.js';
import { label } from '../../protocol/fields.js';
import { forgeHost, loginRequest, secretName, secretRequest } from '../../protocol/requests.js';
import type { Service } from '../../service/service.js';
import type { App } from '../context.js';

const tags = ['credentials'];
const querystring = z.strictObject({ workspace: label.optional().describe("Default: the caller's") });
const oneSecret = { tags, querystring, params: z.object({ name: secretName }), response: { 200: secretInfo } };
const oneLogin = { tags, params: z.object({ forge: forgeHost }), response: { 200: loginInfo } };

export function credentialRoutes(app: App, { credentials }: Service): void {
  app.get(
    '/v1/secrets',
    {
      schema: {
        tags,
        querystring,
        summary: "List a workspace's secrets, without their values",
        response: { 200: z.object({ secrets: z.array(secretInfo) }) },
      },
    },
    async ({ caller, query }) => ({ secrets: await credentials.secrets(caller, query.workspace ?? caller.workspace) }),
  );

  app.put(
    '/v1/secrets/:name',
    { schema: { ...oneSecret, summary: 'Set a secret, and bind it to hosts. For an admin', body: secretRequest } },
    ({ caller, query, params, body }) =>
      credentials.setSecret(caller, query.workspace ?? caller.workspace, params.name, body),
  );

  app.delete(
    '/v1/secrets/:name',
    { schema: { ...oneSecret, summary: 'Remove a secret. For an admin' } },
    ({ caller, query, params }) => credentials.removeSecret(caller, query.workspace ?? caller.workspace, params.name),
  );

  app.get(
    '/v1/forges',
    {
      schema: {
        tags,
        summary: 'List the forges that the caller is logged in to',
        response: { 200: z.object({ logins: z.array(loginInfo) }) },
      },
    },
    async ({ caller }) => ({ logins: await credentials.logins(caller) }),
  );

  app.put(
    '/v1/forges/:forge',
    { schema: { ...oneLogin, summary: "Keep a person's own token for a forge", body: loginRequest } },
    ({ caller, params, body }) => credentials.logIn(caller, params.forge, body),
  );

  app.delete(
    '/v1/forges/:forge',
    { schema: { ...oneLogin, summary: "Forget the caller's token for a forge" } },
    ({ caller, params }) => credentials.logOut(caller, params.forge),
  );
}
