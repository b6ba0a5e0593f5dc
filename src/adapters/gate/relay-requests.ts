import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { LimitFunction } from 'p-limit';
import type { RefusalReason, Target } from '../../protocol/egress.js';
import { type Handler, type Reply, type Request, StaleConnection } from '../relay/exchange.js';
import { serveHttp } from '../relay/serve-http.js';
import { serveHttp2 } from '../relay/serve-http2.js';
import { Upstream } from '../relay/upstream.js';
import { Http2Upstream } from '../relay/upstream-http2.js';
import { isAddressedTo } from './addressing.js';
import { proxyHeaders } from './dial.js';
import type { Outside } from './outside.js';
import type { Route } from './routes.js';
import type { Terms } from './terms.js';

/** One connection that the gate has allowed and made. */
export interface AllowedConnection {
  client: Duplex;
  target: Target;
  terms: Terms;
  route: Route;
  outside: Outside;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
  /** Limits the HTTP/2 requests of all the rig's connections. */
  streamTurns: LimitFunction;
  endTls(name: string, protocol: string): Promise<Duplex>;
  /** What the gate does to each request that it can read. It is `secure` over verified TLS. */
  inspect(next: Handler, secure: boolean): Handler;
  /** These record the fact, and give what to tell the client. */
  refuse(reason: RefusalReason): Reply;
  unreachable(error: unknown): Reply;
}

/** How the requests of one connection travel. Both sides speak the same version of HTTP. */
interface Carriage {
  client: Duplex;
  h2: boolean;
  secure: boolean;
  /** The connection to the server that is made already, and how to make another. */
  first: Promise<Socket>;
  again: () => Promise<Socket>;
}

function relayRequests(allowed: AllowedConnection, { client, h2, secure, first, again }: Carriage): void {
  const { target, route, signal } = allowed;
  let spare: Promise<Socket> | undefined = first;
  const connect = async (): Promise<Socket> => {
    const taken = spare;
    spare = undefined;
    const socket = await taken;
    if (socket?.readable && socket.writable) return socket;
    socket?.destroy();
    return again();
  };
  const upstream = h2 ? new Http2Upstream(client, secure ? 'https' : 'http', connect) : new Upstream(client, connect);
  const onward = (request: Request): Request => {
    if (!('proxy' in route) || route.tunnels) return request;
    const url = `http://${target.host}:${target.port}${request.url.replace(/^https?:\/\/[^/?#]*/i, '')}`;
    return { ...request, url, headers: [...request.headers, ...proxyHeaders(route.proxy)] };
  };
  const send = allowed.inspect(async (request) => {
    try {
      return await upstream.send(onward(request));
    } catch (error) {
      if (error instanceof StaleConnection || signal.aborted || request.signal.aborted) throw error;
      return allowed.unreachable(error);
    }
  }, secure);
  const handler: Handler = async (request) =>
    isAddressedTo(request, target.host) ? send(request) : allowed.refuse('wrong_name');
  if (h2) serveHttp2(client, handler, allowed.streamTurns);
  else serveHttp(client, handler);
}

export function relayPlainRequests(allowed: AllowedConnection, server: Socket, h2: boolean): void {
  const { client, target, route, outside, signal } = allowed;
  const again = (): Promise<Socket> => outside.dial(target, route, signal);
  relayRequests(allowed, { client, h2, secure: false, first: Promise.resolve(server), again });
}

/** Ends the client's TLS as `name`. The server chooses among the protocols that the client offered, and the client gets that one. */
export async function relaySecureRequests(
  allowed: AllowedConnection,
  server: Socket,
  name: string,
  offered: readonly string[] = [],
): Promise<void> {
  const { target, route, outside, signal } = allowed;
  const protocols = offered.includes('h2') ? ['h2', 'http/1.1'].filter((each) => offered.includes(each)) : ['http/1.1'];
  const first = outside.secure(server, name, signal, protocols);
  // If that fails, the first request is answered with the cause.
  const chosen = first.then(({ alpnProtocol }) => alpnProtocol).catch(() => undefined);
  const protocol = (protocols.length > 1 && (await chosen)) || (protocols.at(-1) ?? '');
  const again = async (): Promise<Socket> =>
    outside.secure(await outside.dial(target, route, signal), name, signal, [protocol]);
  const client = await allowed.endTls(name, protocol);
  relayRequests(allowed, { client, h2: protocol === 'h2', secure: true, first, again });
}
