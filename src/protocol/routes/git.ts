import { z } from 'zod';
import { loginInfo } from '../credentials.js';
import { forgeHost, loginRequest } from '../requests.js';
import { tagged } from './route.js';

const oneLogin = { needs: 'log_in_to_forges', params: { forge: forgeHost }, reply: loginInfo } as const;

export const GIT_ROUTES = tagged('credentials', {
  'GET /v1/forges': {
    needs: 'token',
    summary: 'List the forges that the caller is logged in to',
    reply: z.object({ logins: z.array(loginInfo) }),
  },
  'PUT /v1/forges/:forge': {
    ...oneLogin,
    summary: "Store a person's own token for a forge, such as GitHub",
    body: loginRequest,
  },
  'DELETE /v1/forges/:forge': { ...oneLogin, summary: "Remove the caller's token for a forge" },
});
