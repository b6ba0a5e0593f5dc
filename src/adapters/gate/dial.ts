import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { connect as connectTls, type SecureContext, type TLSSocket } from 'node:tls';
import { AbortScope } from '../../protocol/abort.js';
import type { Target } from '../../protocol/egress.js';
import { errnoOf, messageOf } from '../../protocol/errors.js';
import type { Headers } from '../relay/exchange.js';
import type { Route } from './routes.js';

const CONNECT_MS = 20_000;
const NEXT_ADDRESS_MS = 1000;

const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'nothing listens there',
  ECONNRESET: 'it reset the connection',
  ENOTFOUND: 'the name does not resolve',
  EAI_AGAIN: 'the name does not resolve',
  EHOSTUNREACH: 'there is no route to it',
  ENETUNREACH: 'there is no route to it',
  ETIMEDOUT: 'it did not answer',
};

/** Why a connection failed, in words that hold no address of the host's and nothing that a server sent. */
export function causeOf(error: unknown): string {
  const code = errnoOf(error);
  if (code === undefined) return messageOf(error);
  return CAUSES[code] ?? (/CERT|SIGN/.test(code) ? `its certificate cannot be verified (${code})` : code);
}

async function established<S extends Socket>(socket: S, event: string, signal: AbortSignal): Promise<S> {
  using scope = new AbortScope(signal).abortAfter(CONNECT_MS, () => new Error(CAUSES.ETIMEDOUT));
  // Every later error is followed by 'close'.
  socket.on('error', () => {});
  try {
    await once(socket, event, { signal: scope.signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw scope.signal.aborted ? scope.signal.reason : error;
  }
}

/** TLS to that host over an open connection. It resolves only once the certificate is verified, unless `verify` is off. */
export function secure(
  socket: Socket,
  host: string,
  trust: SecureContext,
  signal: AbortSignal,
  { verify = true, protocols = ['http/1.1'] } = {},
): Promise<TLSSocket> {
  const names = { host, servername: isIP(host) ? undefined : host, ALPNProtocols: protocols };
  // Said outright, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn it off.
  return established(
    connectTls({ socket, ...names, secureContext: trust, rejectUnauthorized: verify }),
    'secureConnect',
    signal,
  );
}

export function proxyHeaders({ username, password }: URL): Headers {
  const credentials = Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64');
  return username || password ? [['Proxy-Authorization', `Basic ${credentials}`]] : [];
}

async function tunnelThrough(socket: Socket, proxy: URL, { host, port }: Target, signal: AbortSignal): Promise<Socket> {
  using scope = new AbortScope(signal).abortAfter(CONNECT_MS, () => new Error("the host's proxy did not answer"));
  const path = `${host}:${port}`;
  const headers = { Host: path, ...Object.fromEntries(proxyHeaders(proxy)) };
  const request = httpRequest({ method: 'CONNECT', path, headers, createConnection: () => socket });
  try {
    const [{ statusCode }, , head] = await once(request.on('error', () => {}).end(), 'connect', {
      signal: scope.signal,
    });
    if (statusCode !== 200) throw new Error(`the host's proxy answered ${statusCode}`);
    if (head.length > 0) socket.unshift(head);
    return socket;
  } catch (error) {
    socket.destroy();
    throw scope.signal.aborted ? scope.signal.reason : error;
  }
}

/** Connects along a route: to the very addresses that were checked, or to the host's proxy. */
export async function dial(
  target: Target,
  route: Route,
  host: { readonly trust: SecureContext },
  signal: AbortSignal,
): Promise<Socket> {
  const options = { allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };
  const addressFallback = { autoSelectFamily: true, autoSelectFamilyAttemptTimeout: NEXT_ADDRESS_MS };
  if ('addresses' in route) {
    const checked = route.addresses.map((address) => ({ address, family: isIP(address) }));
    const lookup: LookupFunction = (_name, _options, done) => process.nextTick(done, null, checked);
    const to = { host: 'checked.invalid', port: target.port, lookup };
    return established(connect({ ...options, ...addressFallback, ...to }), 'connect', signal);
  }
  const { proxy, tunnels } = route;
  const overTls = proxy.protocol === 'https:';
  const to = { host: proxy.hostname.replace(/^\[|\]$/g, ''), port: Number(proxy.port || (overTls ? 443 : 80)) };
  const plain = await established(connect({ ...options, ...addressFallback, ...to }), 'connect', signal).catch(
    (error: unknown) => {
      throw new Error(`the host's proxy is down: ${causeOf(error)}`);
    },
  );
  const socket = overTls ? await secure(plain, to.host, host.trust, signal) : plain;
  return tunnels ? tunnelThrough(socket, proxy, target, signal) : socket;
}
