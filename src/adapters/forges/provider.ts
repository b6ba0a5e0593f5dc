import { type IncomingMessage, request as httpRequest } from 'node:http';
import { json } from 'node:stream/consumers';
import { once } from 'node:events';
import { isoTime } from '../../protocol/units.js';
import type { Outside } from '../gate/outside.js';

const API_MS = 30_000;
/** For a limit that names no time; and the longest, since both forges count by the hour at most. */
const LIMITED_MS = { usual: 60_000, most: 3_600_000 };

/** A token that a forge made for one repository. */
export interface Minted {
  username: string;
  token: string;
  expiresAt: number;
  /** Until then, the forge may not yet know it everywhere. */
  settlesAt?: number;
  /** Where the forge takes its revocation, below its API. */
  revokeAt: string;
}

/** Makes short-lived tokens with the owner's credential for a forge. */
export interface Provider {
  readonly kind: 'github_app' | 'gitlab_project';
  /** `until` is the end of the rig's lifetime. */
  mint(request: { path: string; write: boolean; rig: string; until: number }): Promise<Minted>;
  /** It is no error if the token is gone already. */
  revoke(minted: Minted): Promise<unknown>;
}

export type Api = (method: string, path: string, headers: Record<string, string>, body?: object) => Promise<unknown>;

/** The forge answered, and said no. */
class ForgeRefusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const isRefusal = (error: unknown, status: number): boolean =>
  error instanceof ForgeRefusal && error.status === status;

/** When a rate limit ends, if the reply is for one. GitHub gives 403 for those too. */
function limitedUntil({ statusCode, headers }: IncomingMessage): number | undefined {
  const isSpent = headers['x-ratelimit-remaining'] === '0';
  if (statusCode !== 429 && !(statusCode === 403 && (isSpent || headers['retry-after']))) return undefined;
  const resetMs = isSpent ? Number(headers['x-ratelimit-reset']) * 1000 - Date.now() : 0;
  const waitMs = [Number(headers['retry-after']) * 1000, resetMs].find((ms) => ms > 0) ?? LIMITED_MS.usual;
  return Date.now() + Math.min(waitMs, LIMITED_MS.most);
}

/** Calls a forge's JSON API as the gate would reach it. No error holds any of the reply, which could echo a token. */
export function apiAt(base: string, outside: () => Promise<Outside>): Api {
  let quietUntil = 0;
  return async (method, path, headers, body) => {
    const url = new URL(base.replace(/\/$/, '') + path);
    const limited = (): ForgeRefusal =>
      new ForgeRefusal(429, `${url.host} limits requests until ${isoTime(quietUntil)}`);
    // GitHub bans an app that goes on asking.
    if (Date.now() < quietUntil) throw limited();
    const signal = AbortSignal.timeout(API_MS);
    const socket = await (await outside()).dialNamed({ host: url.hostname, port: Number(url.port || 443) }, signal);
    try {
      const usual = { Host: url.host, 'User-Agent': 'rigyard', ...(body && { 'Content-Type': 'application/json' }) };
      const options = { method, path: url.pathname, headers: { ...usual, ...headers }, signal };
      // Whoever waits for the reply or reads it is told of an error.
      const request = httpRequest({ ...options, createConnection: () => socket }).on('error', () => {});
      const [reply] = (await once(request.end(body && JSON.stringify(body)), 'response')) as [IncomingMessage];
      const { statusCode = 0 } = reply.on('error', () => {});
      const refusal = new ForgeRefusal(statusCode, `${url.host} answered ${statusCode} to ${method} ${url.pathname}`);
      quietUntil = limitedUntil(reply) ?? quietUntil;
      if (statusCode >= 300) throw limitedUntil(reply) ? limited() : refusal;
      return statusCode === 204 ? undefined : await json(reply).catch(() => Promise.reject(refusal));
    } finally {
      socket.destroy();
    }
  };
}
