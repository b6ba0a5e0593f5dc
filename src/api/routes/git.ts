import type { GIT_ROUTES } from '../../protocol/routes/git.js';
import type { Service } from '../../service/service.js';
import type { Handlers } from '../handlers.js';

export const gitHandlers = ({ credentials }: Service): Handlers<typeof GIT_ROUTES> => ({
  'GET /v1/forges': async ({ caller }) => ({ logins: await credentials.logins(caller) }),
  'PUT /v1/forges/:forge': ({ caller, params, body }) => credentials.logIn(caller, params.forge, body),
  'DELETE /v1/forges/:forge': ({ caller, params }) => credentials.logOut(caller, params.forge),
});
