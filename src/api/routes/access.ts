import type { ACCESS_ROUTES } from '../../protocol/routes/access.js';
import type { Service } from '../../service/start-service.js';
import { bearerOf } from '../context.js';
import type { Handlers } from '../handlers.js';

export const accessHandlers = ({
  access,
  sessions,
  signIns,
  providerSignIns,
  egress,
}: Service): Handlers<typeof ACCESS_ROUTES> => ({
  'GET /v1/me': ({ caller }) => caller,
  'POST /v1/tokens': ({ caller, body }) => access.issue(caller, body),
  'GET /v1/tokens': async ({ caller }) => ({ tokens: await access.list(caller) }),
  'DELETE /v1/tokens/:id': async ({ session, params }) => {
    const revoked = await sessions.revoke(session, params.id);
    await egress.review();
    return revoked;
  },
  'POST /v1/tickets': ({ session }) => sessions.issueTicket(session),

  'POST /v1/sign-in-links': async ({ caller, consoleUrl }) => {
    const { code, expires_at } = await signIns.issueCode(caller);
    // A browser sends no fragment, so the code stays out of a proxy's log.
    return { url: `${consoleUrl}#code=${code}`, expires_at };
  },
  'POST /v1/sign-in': (request) => sessions.signIn(bearerOf(request) ?? '', request.place),
  'DELETE /v1/sign-in': async ({ session }) => {
    await sessions.signOut(session);
    return {};
  },
  'GET /v1/sign-in/provider': (request) => ({ provider: providerSignIns.offer(request) }),
  'POST /v1/sign-in/start': (request) => providerSignIns.start(request),
  'POST /v1/sign-in/finish': (request) => providerSignIns.finish(request.body.attempt, request.body.answer, request),
  'POST /v1/sign-in/choose': (request) => providerSignIns.choose(request.body.choice, request.body.workspace, request),
});
