import { z } from 'zod';
import { tokenInfo } from '../principal.js';
import { admitted, providerOffer, startedAttempt, workspaceChoice } from '../provider-sign-in.js';
import { label } from '../fields.js';
import { tokenRequest } from '../requests.js';
import { tagged } from './route.js';

const expires_at = z.string();
/** The console's steps through an identity provider. They are no part of the public API. */
const providerStep = { needs: 'nothing', bodyLimitBytes: 32 * 1024 } as const;

export const ACCESS_ROUTES = {
  ...tagged('tokens', {
    'GET /v1/me': { needs: 'token', summary: "Get the caller's identity", reply: tokenInfo },
    'POST /v1/tokens': {
      needs: 'make_agent_tokens',
      summary: 'Create a token. Its value is shown only in this reply',
      body: tokenRequest,
      reply: tokenInfo.extend({ token: z.string() }),
    },
    'GET /v1/tokens': {
      needs: 'token',
      summary: 'List the tokens that the caller may revoke',
      reply: z.object({ tokens: z.array(tokenInfo) }),
    },
    'DELETE /v1/tokens/:id': {
      needs: 'token',
      summary: 'Revoke a token, close its sockets, and end what it granted',
      reply: tokenInfo,
    },
    'POST /v1/tickets': {
      needs: 'token',
      summary: "Get a ticket to use in place of the token, in a WebSocket's `?ticket=`. It works once, within 30 s",
      reply: z.object({ ticket: z.string(), expires_at }),
    },
  }),

  ...tagged('people', {
    'POST /v1/sign-in-links': {
      needs: 'use_console',
      summary: 'Get a link that opens the console signed in. It works once, within 5 minutes. People only',
      reply: z.object({ url: z.string(), expires_at }),
    },
    // Its handler checks what is sent in place of a token, since a link's code is none.
    'POST /v1/sign-in': {
      needs: 'nothing',
      summary: "Exchange a sign-in link's code, or a person's token, for a token that a browser may store",
      reply: z.object({ token: z.string(), expires_at }),
    },
    'DELETE /v1/sign-in': { needs: 'use_console', summary: 'Sign out', reply: z.object({}) },
    'GET /v1/sign-in/provider': { ...providerStep, reply: z.object({ provider: providerOffer.nullable() }) },
    'POST /v1/sign-in/start': { ...providerStep, reply: startedAttempt },
    'POST /v1/sign-in/finish': {
      ...providerStep,
      body: z.strictObject({ attempt: z.string().max(100), answer: z.string().max(16_384) }),
      reply: admitted.or(workspaceChoice),
    },
    'POST /v1/sign-in/choose': {
      ...providerStep,
      body: z.strictObject({ choice: z.string().max(100), workspace: label }),
      reply: admitted,
    },
  }),
};
