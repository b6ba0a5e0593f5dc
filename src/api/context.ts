import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { AbortScope } from '../protocol/abort.js';
import { RigyardError } from '../protocol/errors.js';
import type { TokenInfo } from '../protocol/principal.js';
import type { RigInfo, RigStatus } from '../protocol/rig.js';
import type { Route } from '../protocol/routes/route.js';
import type { Session } from '../service/access/sessions.js';

export type App = FastifyInstance;

declare module 'fastify' {
  interface FastifyRequest {
    session: Session;
    readonly caller: TokenInfo;
    /** The one that the query names, or else the caller's own. */
    readonly workspace: string;
    /** The console's address, as this caller reaches it. It ends in a slash. */
    readonly consoleUrl: string;
    /** The public origin, or else the port, that the caller used. A browser's sign-in is valid only there. */
    readonly place: string;
  }
  interface FastifyContextConfig extends Pick<Route, 'probe' | 'atReload'> {
    /** The route needs no token. */
    public?: boolean;
  }
}

const LONG_POLL_MS = 25_000;

/** Aborts if the caller hangs up before it has its reply, or if its token ends. */
export function callerSignal(reply: FastifyReply): AbortSignal {
  const { raw } = reply;
  const controller = new AbortController();
  const tokenEnd = reply.endWithToken();
  tokenEnd.addEventListener('abort', () => controller.abort(tokenEnd.reason));
  const hangUp = (): void => controller.abort(new RigyardError('cancelled', 'The caller hung up.'));
  if (raw.destroyed) hangUp();
  raw.once('close', () => raw.writableFinished || hangUp());
  return controller.signal;
}

/** Its signal aborts when a long poll should answer with what it has. */
export function longPoll(reply: FastifyReply): AbortScope {
  return new AbortScope(callerSignal(reply)).abortAfter(LONG_POLL_MS, () => undefined);
}

export function watchUrl({ consoleUrl }: FastifyRequest, id: string): string {
  return `${consoleUrl}rigs/${encodeURIComponent(id)}`;
}

export function withWatchUrl(request: FastifyRequest, rig: RigStatus): RigInfo {
  return { ...rig, watch_url: watchUrl(request, rig.id) };
}

export function bearerOf({ headers }: FastifyRequest): string | undefined {
  return /^\s*bearer\s+(\S+)\s*$/i.exec(headers.authorization ?? '')?.[1];
}
