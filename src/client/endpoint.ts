import { RigyardError } from '../protocol/errors.js';
import type { Channel } from './channel.js';
import { exchange, openChannel } from './node-transport.js';
import { type Exchange, type Reply, textOf, unreachable } from './transport.js';

export type Query = Record<string, string | number | boolean | undefined>;

/** A server's address, and a token for it. */
export class Endpoint {
  readonly url: string;
  readonly #token: string;

  constructor(url: string, token: string) {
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
    return exchange(this.locate(path, query), this.#token, options);
  }

  channel(path: string, query?: Query): Promise<Channel> {
    return openChannel(this.locate(path, query), this.#token, this.locate(''));
  }

  private locate(path: string, query: Query = {}): URL {
    const url = new URL(`v1/${path}`, this.url);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    return url;
  }
}
