import { z } from 'zod';
import { identity, principal } from '../protocol/principal.js';
import type { EventOf } from './table.js';

/** Tokens and sign-ins. Each workspace has one stream of these. */
export const ACCESS_EVENTS = {
  TokenIssued: z
    .object({
      token_id: z.string(),
      token_sha256: z.string(),
      principal,
      expires_at: z.string().nullable(),
      /** A member's token for an agent is good only as long as the token that made it. */
      parent_id: z.string().nullable(),
    })
    .describe('A token was created. Its hash is never shown to readers of the log'),
  PersonSignedIn: z
    .object({
      token_id: z.string(),
      principal,
      identity,
      /** What the provider called them this time. */
      claimed_name: z.string(),
      expires_at: z.string(),
    })
    .describe(
      'A person signed in through [the identity provider](sign-in.md). That sign-in is listed and revoked as a token is',
    ),
  SignedIn: z
    .object({ token_id: z.string(), shown: z.enum(['token', 'link']) })
    .describe('A person signed in to the console, with a `token` or a `link`'),
  SignedOut: z.object({ token_id: z.string() }).describe('A person signed out of the console'),
  TokenRevoked: z.object({ token_id: z.string(), name: z.string() }).describe('A token or a sign-in has ended'),
};

export type AccessEvent = EventOf<typeof ACCESS_EVENTS>;

export const ACCESS_STREAM_PREFIX = 'access:';
