import { errnoOf, RigyardError } from '../protocol/errors.js';
import type { Routes } from '../protocol/routes/index.js';
import type { ParamName, Received, Sent } from '../protocol/routes/route.js';
import type { Channel } from './channel.js';
import { exchange, openChannel } from './node-transport.js';
import { type Bytes, type Reply, textOf, unreachable } from './transport.js';

type QueryValue = string | number | boolean | string[] | undefined;
export type Query = Record<string, QueryValue>;

export interface Abortable {
  signal?: AbortSignal;
}

type BodyOf<Row> = Row extends { body: infer Body }
  ? Body extends 'bytes'
    ? { bytes: Bytes }
    : { body: Sent<Row, 'body'> }
  : unknown;

/** The parameters of a route's path, each under its own name, with its query and its body. */
type Request<Name extends keyof Routes> = Abortable &
  Record<ParamName<Name>, string | number> & {
    query?: { [Field in keyof Sent<Routes[Name], 'query'>]: QueryValue };
  } & BodyOf<Routes[Name]>;

/** The request can be left out if the route requires nothing. */
type Call<Name extends keyof Routes> =
  object extends Request<Name> ? [request?: Request<Name>] : [request: Request<Name>];

/** A request as it is sent. Its other fields fill the parameters of the path. */
interface AnyRequest extends Abortable {
  query?: Query;
  body?: unknown;
  bytes?: Bytes;
}

const RELOAD_TRIES = 20;
const RELOAD_WAIT_MS = 50;

/** A request that is refused with `reloading` was not begun, so it is sent again, and then reaches the new server. */
async function retryOnReload<T>(send: () => Promise<T>): Promise<T> {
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
    if (!/^[!-~]+$/.test(this.#token))
      throw new RigyardError(
        'unauthenticated',
        'The token is empty, or has a character that no token has. Copy it again.',
      );
  }

  /** Calls a route of the table, and gives its JSON. */
  call<Name extends keyof Routes>(route: Name, ...[request]: Call<Name>): Promise<Received<Routes[Name], 'reply'>> {
    return this.callUnlisted(route, request);
  }

  /** The same, for a route whose reply is not JSON. */
  download<Name extends keyof Routes>(route: Name, ...[request]: Call<Name>): Promise<Reply> {
    return this.#send(route, request);
  }

  /** Opens a WebSocket of the table. */
  connect<Name extends keyof Routes>(route: Name, ...[request]: Call<Name>): Promise<Channel> {
    return this.connectUnlisted(route, request);
  }

  /** For a route that a plugin declares. `route` is the method and the path. */
  async callUnlisted<Body>(route: string, request: AnyRequest = {}): Promise<Body> {
    const { signal } = request;
    return textOf(await this.#send(route, request))
      .then(JSON.parse)
      .catch((error: unknown) => {
        throw signal?.aborted ? signal.reason : unreachable(new URL(this.url), error);
      });
  }

  /** For a view that a surface declares. */
  connectUnlisted(route: string, request: AnyRequest = {}): Promise<Channel> {
    return retryOnReload(() => openChannel(this.#locate(route, request), this.#token, new URL('v1/', this.url)));
  }

  #send(route: string, request: AnyRequest = {}): Promise<Reply> {
    const { bytes, signal } = request;
    const method = route.slice(0, route.indexOf(' '));
    const json = request.body ? { type: 'application/json', bytes: JSON.stringify(request.body) } : undefined;
    const body = bytes === undefined ? json : { type: 'application/octet-stream', bytes };
    const send = (): Promise<Reply> =>
      exchange(this.#locate(route, request), this.#token, { method, body, signal, host: this.#host });
    // A stream cannot be sent twice.
    const isStream = typeof bytes === 'object' && !(bytes instanceof Uint8Array);
    return isStream ? send() : retryOnReload(send);
  }

  #locate(route: string, request: AnyRequest): URL {
    const path = route
      .slice(route.indexOf('/') + 1)
      .replaceAll(/(?<=\/):(\w+)/g, (text, name: string) =>
        name in request ? encodeURIComponent(Reflect.get(request, name)) : text,
      );
    const url = new URL(path, this.url);
    for (const [name, value] of Object.entries(request.query ?? {}))
      for (const each of [value ?? []].flat()) url.searchParams.append(name, `${each}`);
    return url;
  }
}
