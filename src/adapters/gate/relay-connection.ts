import { isIP, type Socket } from 'node:net';
import { type Duplex, Transform } from 'node:stream';
import type { Target } from '../../protocol/egress.js';
import { hostName } from '../../protocol/egress-rules.js';
import { closeAfter, reset, splice } from '../link/splice.js';
import { type Handler, type Reply, type Request, valuesOf } from '../relay/exchange.js';
import { serveHttp } from '../relay/serve-http.js';
import { StaleConnection, Upstream } from '../relay/upstream.js';
import { proxyHeaders } from './dial.js';
import { readFirstBytes } from './first-bytes.js';
import type { Outside } from './outside.js';
import { isLoopback, type Route } from './routes.js';
import { type Sniffed, sniff } from './sniff.js';
import { refuseClient } from './refuse-client.js';

/** One connection that the gate has allowed and made. */
interface AllowedConnection {
  client: Duplex;
  target: Target;
  route: Route;
  outside: Outside;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
  /** Set if a credential is bound to the host. */
  endTls: ((name: string) => Promise<Duplex>) | undefined;
  /** What the gate does to each request that it can read. It is `secure` over verified TLS. */
  inspect(next: Handler, secure: boolean): Handler;
  /** These record the fact, and give what to tell the client. */
  wrongName(): Reply;
  unreachable(error: unknown): Reply;
}

/** The guest reaches a port of the host's loopback under each of these. */
const LOOPBACK_ADDRESSES = ['127.0.0.1', '[::1]'];

function names(sent: string, host: string): boolean {
  return hostName(sent) === host || (host === 'localhost' && LOOPBACK_ADDRESSES.includes(sent));
}

/** Whether a request names that host and no other. One without a name gets the default site, as on a bare address. */
export function isAddressedTo({ url, headers }: Pick<Request, 'url' | 'headers'>, host: string): boolean {
  const authorities = valuesOf(headers, 'host');
  if (authorities.length > 1) return false;
  if (!url.startsWith('/') && url !== '*') authorities.push(/^https?:\/\/([^/?#]*)/i.exec(url)?.[1] ?? '');
  return authorities.every((authority) => names(authority.replace(/:\d{1,5}$/, ''), host));
}

/** On 443 a hello without a name could reach any site that shares the address. */
function isFor({ host, port }: Target, opening: Sniffed): boolean {
  if (opening.kind !== 'tls') return true;
  return opening.name === undefined ? port !== 443 || isIP(host) !== 0 || isLoopback(host) : names(opening.name, host);
}

function relayHttp(allowed: AllowedConnection, client: Duplex, first: Socket, tlsName?: string): void {
  const { target, route, outside, signal } = allowed;
  let spare: Socket | undefined = first;
  client.once('close', () => spare?.destroy());
  const upstream = new Upstream(client, async () => {
    const socket = spare?.readable && spare.writable ? spare : await outside.dial(target, route, signal);
    if (socket !== spare) spare?.destroy();
    spare = undefined;
    return tlsName ? outside.secure(socket, tlsName, signal) : socket;
  });
  const onward = (request: Request): Request => {
    if (!('proxy' in route) || route.tunnels) return request;
    const url = `http://${target.host}:${target.port}${request.url.replace(/^https?:\/\/[^/?#]*/i, '')}`;
    return { ...request, url, headers: [...request.headers, ...proxyHeaders(route.proxy)] };
  };
  const send = allowed.inspect(async (request) => {
    try {
      return await upstream.send(onward(request));
    } catch (error) {
      if (error instanceof StaleConnection || signal.aborted) throw error;
      return allowed.unreachable(error);
    }
  }, tlsName !== undefined);
  serveHttp(client, async (request) => (isAddressedTo(request, target.host) ? send(request) : allowed.wrongName()));
}

/** Passes bytes that showed nothing yet, and cuts them off if they turn out to be a request after all. */
function relayWatching(allowed: AllowedConnection, server: Socket): void {
  const { client, target } = allowed;
  let seen: Buffer | undefined = Buffer.alloc(0);
  const watch = new Transform({
    transform(bytes: Buffer, _encoding, done) {
      if (!seen) return done(null, bytes);
      const opening = sniff((seen = Buffer.concat([seen, bytes])));
      if (opening.kind !== 'unsure' && opening.kind !== 'incomplete') seen = undefined;
      if (opening.kind !== 'http' && isFor(target, opening)) return done(null, bytes);
      allowed.wrongName();
      reset(client);
    },
  });
  client.pipe(watch).pipe(server).pipe(client);
  closeAfter(client, server);
  closeAfter(server, client);
}

/** Carries a connection to its server, once its first bytes show that they are meant for the host that was allowed. */
export async function relayConnection(allowed: AllowedConnection, server: Socket): Promise<void> {
  const { client, target, route } = allowed;
  // Each port of the host's loopback was granted as a whole, whatever it is called.
  if (isLoopback(target.host) && !allowed.endTls) return splice(client, server);

  // Some servers speak first.
  const dropClient = (): void => reset(client);
  server.once('close', dropClient).pipe(client);
  const opening = await readFirstBytes(client);
  server.off('close', dropClient).unpipe(client);
  if (client.destroyed) return reset(server);

  if (opening.kind === 'http') return relayHttp(allowed, client, server);
  // A proxy that forwards would take these bytes as its own instructions.
  if (!isFor(target, opening) || ('proxy' in route && !route.tunnels)) {
    server.destroy();
    return refuseClient(client, allowed.wrongName());
  }
  if (opening.kind === 'tls' && allowed.endTls) {
    client.once('close', () => server.destroy());
    // A client that dials an address sends no name.
    const name = target.host === 'localhost' && opening.name !== 'localhost' ? '127.0.0.1' : target.host;
    return relayHttp(allowed, await allowed.endTls(name), server, name);
  }
  if (opening.kind === 'tls' || opening.kind === 'other') splice(client, server);
  else relayWatching(allowed, server);
}
