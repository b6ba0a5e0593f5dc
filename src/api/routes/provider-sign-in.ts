import { chooseRequest, finishRequest } from '../../protocol/provider-sign-in.js';
import type { Service } from '../../service/service.js';
import type { App } from '../context.js';

const BODY_BYTES = 32 * 1024;

/** Like the console's files, these are open to anyone, and no part of the API. */
export function providerSignInRoutes(app: App, { providerSignIns }: Service): void {
  const open = { config: { public: true }, bodyLimit: BODY_BYTES };
  const hide = true;

  app.get('/v1/sign-in/provider', { ...open, schema: { hide } }, async (request) => ({
    provider: providerSignIns.offer(request),
  }));

  app.post('/v1/sign-in/start', { ...open, schema: { hide } }, (request) => providerSignIns.start(request));

  app.post('/v1/sign-in/finish', { ...open, schema: { hide, body: finishRequest } }, (request) =>
    providerSignIns.finish(request.body.attempt, request.body.answer, request),
  );

  app.post('/v1/sign-in/choose', { ...open, schema: { hide, body: chooseRequest } }, (request) =>
    providerSignIns.choose(request.body.choice, request.body.workspace, request),
  );
}
