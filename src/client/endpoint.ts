import { errnoOf, RigyardError } from '../protocol/errors.js';
import type { Channel } from './channel.js';
import { exchange, openChannel } from './node-transport.js';
import { type Exchange, type Reply, textOf, unreachable } from './transport.js';

export type Query = Record<string, string | number | boolean | undefined>;

const RELOAD_TRIES = 20;
const RELOAD_WAIT_MS = 50;

/** A server that is being reloaded has not begun what it refuses, and a new connection reaches its successor. */
async function pastReload<T>(send: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await send();
    } catch (error) {
      if (errnoOf(error) !== 'reloading' || tries === RELOAD_TRIES) throw error;
      await new Promise((resolve) => setTimeout(resolve, RELOAD_WAIT_MS));
    }
  }
}

/** A server's address, and a token for it. */
export class Endpoint {
  readonly url: string;
  readonly #token: string;
  readonly #host: string | undefined;

  /** `host` is the name under which the caller would reach the server. */
  constructor(url: string, token: string, host?: string) {
    this.#host = host;
    const parsed = URL.parse(url.trim().replace(/\/*$/, '/'));
    if (!parsed || !/^https?:$/.test(parsed.protocol)) {
      throw new RigyardError('invalid', `The server's address must start with http:// or https://, not "${url}".`);
    }
    this.url = parsed.href;
    this.#token = token.trim();
    if (!/^[!-~]+$/.test(this.#token)) throw new RigyardError('unauthenticated', 'This is not a token.');
  }

  async call<Body>(
    method: string,
    path: string,
    { query, body, signal }: { query?: Query; body?: object; signal?: AbortSignal } = {},
  ): Promise<Body> {
    const encoded = body && { type: 'application/json', bytes: JSON.stringify(body) };
    const response = await this.raw(path, query, { method, body: encoded, signal });
    return (await textOf(response)
      .then(JSON.parse)
      .catch((error: unknown) => {
        throw signal?.aborted ? signal.reason : unreachable(new URL(this.url), error);
      })) as Body;
  }

  raw(path: string, query: Query | undefined, options: Exchange): Promise<Reply> {
    const send = (): Promise<Reply> =>
      exchange(this.locate(path, query), this.#token, { ...options, host: this.#host });
    // A stream cannot be sent twice.
    return options.body && typeof options.body.bytes !== 'string' && !(options.body.bytes instanceof Uint8Array)
      ? send()
      : pastReload(send);
  }

  channel(path: string, query?: Query): Promise<Channel> {
    return pastReload(() => openChannel(this.locate(path, query), this.#token, this.locate('')));
  }

  private locate(path: string, query: Query = {}): URL {
    const url = new URL(`v1/${path}`, this.url);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    return url;
  }
}
