import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { FastifyBaseLogger, FastifyInstance, FastifyReply } from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { RigyardError } from '../protocol/errors.js';
import type { TokenInfo } from '../protocol/principal.js';
import type { Session } from '../service/sessions.js';

export type App = FastifyInstance<Server, IncomingMessage, ServerResponse, FastifyBaseLogger, ZodTypeProvider>;

declare module 'fastify' {
  interface FastifyRequest {
    session: Session;
    readonly caller: TokenInfo;
  }
  interface FastifyContextConfig {
    /** The route needs no token. */
    public?: boolean;
  }
}

export const LONG_POLL_MS = 25_000;

export const rigParams = z.object({ id: z.string() });

/** Aborts if the caller hangs up before it has its reply. */
export function hangUpOf({ raw }: FastifyReply): AbortSignal {
  const controller = new AbortController();
  const hangUp = (): void => controller.abort(new RigyardError('cancelled', 'The caller hung up.'));
  if (raw.destroyed) hangUp();
  raw.once('close', () => raw.writableFinished || hangUp());
  return controller.signal;
}
