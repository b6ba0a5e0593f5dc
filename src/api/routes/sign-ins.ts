import { z } from 'zod';
import { clipboardChoices, clipboardRequest } from '../../protocol/clipboard.js';
import type { Service } from '../../service/service.js';
import { type App, bearerOf } from '../context.js';
import { providerSignInRoutes } from './provider-sign-in.js';

const tags = ['people'];

export function signInRoutes(app: App, service: Service): void {
  const { access, signIns, sessions, clipboards } = service;
  providerSignInRoutes(app, service);

  app.post(
    '/v1/sign-in-links',
    {
      schema: {
        tags,
        summary: 'Get a link, good once within 5 minutes, that opens the console signed in. For a person',
        response: { 200: z.object({ url: z.string(), expires_at: z.string() }) },
      },
    },
    async ({ caller, consoleUrl }) => {
      const { code, expires_at } = await signIns.issueCode(caller);
      // A browser sends no fragment, so the code stays out of a proxy's log.
      return { url: `${consoleUrl}#code=${code}`, expires_at };
    },
  );

  app.post(
    '/v1/sign-in',
    {
      config: { public: true },
      schema: {
        tags,
        summary: "Trade a link's code, or a person's token, for a token that a browser may keep",
        response: { 200: z.object({ token: z.string(), expires_at: z.string() }) },
      },
    },
    (request) => sessions.signIn(bearerOf(request) ?? '', request.place),
  );

  app.delete(
    '/v1/sign-in',
    { schema: { tags, summary: 'Sign out', response: { 200: z.object({}) } } },
    async ({ session }) => {
      await sessions.signOut(session);
      await access.retire(session.caller);
      await sessions.review();
      return {};
    },
  );

  const response = { 200: clipboardChoices };
  app.get(
    '/v1/me/clipboard',
    { schema: { tags, summary: 'What a person lets cross between their clipboard and rigs', response } },
    ({ caller }) => clipboards.of(caller),
  );

  app.put(
    '/v1/me/clipboard',
    { schema: { tags, summary: 'Change either direction, or both', body: clipboardRequest, response } },
    ({ caller, body }) => clipboards.choose(caller, body),
  );
}
