import type { FastifyReply } from 'fastify';
import { errnoOf } from '../protocol/errors.js';
import type { Sessions } from '../service/access/sessions.js';
import type { App } from './context.js';

/** A plugin that writes its own reply has this long to say why it ends. */
const GRACE_MS = 2000;

declare module 'fastify' {
  interface FastifyReply {
    /** Ties this reply to the caller's token. Once that is revoked or expires, the signal aborts and nothing more is delivered. */
    endWithToken(): AbortSignal;
  }
}

/** For each reply that is tied to its token. */
const ends = new WeakMap<FastifyReply, AbortSignal>();
/** Those that it is too late to turn into a refusal. */
const sending = new WeakSet<FastifyReply>();

/** The refusal that takes the place of whatever else the reply would have said. */
export function tokenEndOf(reply: FastifyReply): unknown {
  return ends.get(reply)?.reason;
}

function watch(reply: FastifyReply, sessions: Sessions): AbortSignal {
  const { raw, request } = reply;
  const end = new AbortController();
  ends.set(reply, end.signal);
  if (raw.destroyed) return end.signal;
  const watching = sessions.watch(request.session, (error) => {
    watching[Symbol.dispose]();
    // A token that expires in an outage gives `unavailable`. After a reload, the next server watches the token.
    if (errnoOf(error) !== 'unauthenticated' && errnoOf(error) !== 'unavailable') return;
    end.abort(error);
    if (request.routeOptions.config.atReload === 'plugin')
      setTimeout(() => raw.writableEnded || raw.destroy(), GRACE_MS).unref();
    else if (raw.headersSent || sending.has(reply)) raw.destroy();
  });
  raw.once('close', () => watching[Symbol.dispose]());
  return end.signal;
}

/** Ends plain requests with their tokens. A WebSocket sees to that itself. */
export function endRepliesWithTokens(app: App, sessions: Sessions): void {
  app.decorateReply('endWithToken', function (this: FastifyReply) {
    return ends.get(this) ?? watch(this, sessions);
  });
  app.addHook('onSend', (_request, reply, payload, done) => {
    const refusal = tokenEndOf(reply);
    if (refusal instanceof Error && reply.statusCode < 400) return done(refusal);
    sending.add(reply);
    done(null, payload);
  });
}
