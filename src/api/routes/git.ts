import type { GIT_ROUTES } from '../../protocol/routes/git.js';
import type { Service } from '../../service/start-service.js';
import type { Handlers } from '../handlers.js';

export const gitHandlers = ({ forgeLogins }: Service): Handlers<typeof GIT_ROUTES> => ({
  'GET /v1/forges': async ({ caller }) => ({ logins: await forgeLogins.list(caller) }),
  'PUT /v1/forges/:forge': ({ caller, params, body }) => forgeLogins.logIn(caller, params.forge, body),
  'DELETE /v1/forges/:forge': ({ caller, params }) => forgeLogins.logOut(caller, params.forge),
});
