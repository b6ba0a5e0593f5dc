import { z } from 'zod';
import { tokenInfo } from '../../protocol/principal.js';
import { tokenRequest } from '../../protocol/requests.js';
import type { Service } from '../../service/service.js';
import type { App } from '../context.js';

export function tokenRoutes(app: App, { access, sessions, egress }: Service): void {
  const tags = ['tokens'];

  app.get(
    '/v1/me',
    { schema: { tags, summary: 'Who the caller is', response: { 200: tokenInfo } } },
    async ({ caller }) => caller,
  );

  app.post(
    '/v1/tokens',
    {
      schema: {
        tags,
        summary: 'Make a token. It is shown this once',
        body: tokenRequest,
        response: { 200: tokenInfo.extend({ token: z.string() }) },
      },
    },
    ({ caller, body }) => access.issue(caller, body),
  );

  app.get(
    '/v1/tokens',
    {
      schema: {
        tags,
        summary: 'List the tokens that the caller may revoke',
        response: { 200: z.object({ tokens: z.array(tokenInfo) }) },
      },
    },
    async ({ caller }) => ({ tokens: await access.list(caller) }),
  );

  app.delete(
    '/v1/tokens/:id',
    {
      schema: {
        tags,
        summary: 'Revoke a token, close its sockets, and end what it granted',
        params: z.object({ id: z.string() }),
        response: { 200: tokenInfo },
      },
    },
    async ({ session, params }) => {
      const revoked = await sessions.revoke(session, params.id);
      await egress.review();
      return revoked;
    },
  );

  app.post(
    '/v1/tickets',
    {
      schema: {
        tags,
        summary: "Get a ticket, good once within 30 s, that stands for the token in a WebSocket's `?ticket=`",
        response: { 200: z.object({ ticket: z.string(), expires_at: z.string() }) },
      },
    },
    async ({ session }) => sessions.issueTicket(session),
  );
}
