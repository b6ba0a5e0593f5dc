import { request as httpRequest } from 'node:http';
import { json } from 'node:stream/consumers';
import type { Outside } from '../gate/outside.js';

const API_MS = 30_000;

/** A token that a forge made for one repository. */
export interface Minted {
  username: string;
  token: string;
  expiresAt: number;
  /** Where the forge takes its revocation, below its API. */
  revokeAt: string;
}

/** Makes short-lived tokens with the owner's credential for a forge. */
export interface Provider {
  readonly kind: 'github_app' | 'gitlab_project';
  /** `until` is the end of the rig's lifetime. */
  mint(request: { path: string; write: boolean; rig: string; until: number }): Promise<Minted>;
  revoke(minted: Minted): Promise<unknown>;
}

export type Api = (method: string, path: string, headers: Record<string, string>, body?: object) => Promise<unknown>;

/** The forge answered, and said no. */
export class ForgeRefusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Calls a forge's JSON API as the gate would reach it. No error holds any of the reply, which could echo a token. */
export function apiAt(base: string, outside: () => Promise<Outside>): Api {
  return async (method, path, headers, body) => {
    const url = new URL(base.replace(/\/$/, '') + path);
    const signal = AbortSignal.timeout(API_MS);
    const socket = await (await outside()).dialNamed({ host: url.hostname, port: Number(url.port || 443) }, signal);
    try {
      return await new Promise((resolve, reject) => {
        const usual = { Host: url.host, 'User-Agent': 'rigyard', ...(body && { 'Content-Type': 'application/json' }) };
        const options = { method, path: url.pathname, headers: { ...usual, ...headers }, signal };
        const request = httpRequest({ ...options, createConnection: () => socket }, (reply) => {
          const { statusCode = 0 } = reply.on('error', reject);
          const refusal = new ForgeRefusal(
            statusCode,
            `${url.host} answered ${statusCode} to ${method} ${url.pathname}`,
          );
          if (statusCode >= 300) reject(refusal);
          else if (statusCode === 204) resolve(undefined);
          else json(reply).then(resolve, () => reject(refusal));
        });
        request.on('error', reject).end(body && JSON.stringify(body));
      });
    } finally {
      socket.destroy();
    }
  };
}
