import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { FastifyBaseLogger, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { RigyardError } from '../protocol/errors.js';
import type { TokenInfo } from '../protocol/principal.js';
import type { RigInfo, RigStatus } from '../protocol/rig.js';
import type { Session } from '../service/access/sessions.js';

export type App = FastifyInstance<Server, IncomingMessage, ServerResponse, FastifyBaseLogger, ZodTypeProvider>;

declare module 'fastify' {
  interface FastifyRequest {
    session: Session;
    readonly caller: TokenInfo;
    /** The console's address, as this caller reaches it. It ends in a slash. */
    readonly consoleUrl: string;
    /** Where a browser's sign-in holds. */
    readonly place: string;
  }
  interface FastifyContextConfig {
    /** The route needs no token. */
    public?: boolean;
    /** It answers under any Host, and while the server starts. */
    probe?: boolean;
    /**
     * How a request that has begun outlasts a reload: it `follows` its action to the next server, or is a `plugin`'s,
     * whose own calls reach that server. Without this, it has to end before the reload does.
     */
    atReload?: 'follows' | 'plugin';
  }
}

export const LONG_POLL_MS = 25_000;

export const rigParams = z.object({ id: z.string() });

/** Aborts if the caller hangs up before it has its reply, or if its token ends. */
export function hangUpOf(reply: FastifyReply): AbortSignal {
  const { raw } = reply;
  const controller = new AbortController();
  const tokenEnd = reply.endWithToken();
  tokenEnd.addEventListener('abort', () => controller.abort(tokenEnd.reason));
  const hangUp = (): void => controller.abort(new RigyardError('cancelled', 'The caller hung up.'));
  if (raw.destroyed) hangUp();
  raw.once('close', () => raw.writableFinished || hangUp());
  return controller.signal;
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

export function leaveBodiesAsStreams(scope: App): void {
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('*', (_request, _body, done) => done(null));
}
