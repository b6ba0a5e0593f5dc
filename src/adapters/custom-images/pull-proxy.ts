import { randomBytes } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import { createServer, type IncomingMessage, request as httpRequest, type ServerResponse } from 'node:http';
import { type AddressInfo, isIP, type Socket } from 'node:net';
import { addAbortSignal, type Duplex, pipeline } from 'node:stream';
import { createSecureContext } from 'node:tls';
import type { Target } from '../../protocol/egress.js';
import { isInternalAddress, isPublicAddress } from '../gate/addresses.js';
import { causeOf, dial, proxyHeaders } from '../gate/dial.js';
import { type Route, routeTo, type THIS_HOST } from '../gate/routes.js';

export type HostNetwork = typeof THIS_HOST;

/**
 * Where a pull from that registry may connect, or undefined if it may not. A registry names more hosts, for its tokens and
 * its layers. Those of a public registry must be public, and those of any other may be on an internal network too.
 */
export async function pullRoute(registry: Target, target: Target, network: HostNetwork): Promise<Route | undefined> {
  const addressesOf = (host: string): Promise<string[]> =>
    isIP(host) ? Promise.resolve([host]) : network.resolve(host);
  const around = { ...network, mapped: {}, mirror: undefined };
  const route = await routeTo(target, around);
  if (route && target.host !== 'localhost') return route;

  const ofRegistry = await addressesOf(registry.host).catch(() => []);
  const own = network.ownAddresses();
  const isRegistry = target.host === registry.host && target.port === registry.port;
  if (!isRegistry && ofRegistry.some((address) => isPublicAddress(address, own))) return undefined;
  const addresses = await addressesOf(target.host);
  const isAllowed = (address: string): boolean =>
    isInternalAddress(address, target.host === registry.host) || isPublicAddress(address);
  if (!addresses.every(isAllowed)) return undefined;
  const mirror = { ...target, hostname: target.host, secure: target.port !== 80, proxy: undefined };
  return routeTo(target, { ...around, mirror, resolve: async () => addresses });
}

function targetOf(address: string): Target {
  const { protocol, hostname, port } = new URL(address);
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (protocol === 'https:' ? 443 : 80)) };
}

/** An HTTP proxy on loopback for one run of skopeo, which would otherwise follow a registry's redirect to any address. */
export class PullProxy implements Disposable {
  /** The last connection that it did not make. One with no `cause` was not allowed. */
  failure: { host: string; cause: string | undefined } | undefined;
  private readonly server = createServer();
  private readonly stopper = new AbortController();
  private readonly password = randomBytes(16).toString('hex');
  private readonly registry: Target;
  private readonly network: HostNetwork;

  private constructor(registry: string, network: HostNetwork) {
    this.registry = targetOf(`https://${registry}`);
    // A registry that changed its address during a pull could pass for an internal one.
    let addresses: Promise<string[]> | undefined;
    const resolve = (host: string): Promise<string[]> =>
      host === this.registry.host ? (addresses ??= network.resolve(host)) : network.resolve(host);
    this.network = { ...network, resolve };
    setMaxListeners(0, this.stopper.signal);
    this.server.on('connection', (socket) => this.endWithProxy(socket));
    this.server.on('request', (request, reply) => {
      this.forward(request, reply).catch(() => reply.writeHead(502).end());
    });
    this.server.on('connect', (request, client) => {
      this.tunnel(request, client).catch(() => client.end('HTTP/1.1 502 Bad Gateway\r\n\r\n'));
    });
  }

  static async open(registry: string, network: HostNetwork): Promise<PullProxy> {
    const proxy = new PullProxy(registry, network);
    await once(proxy.server.listen(0, '127.0.0.1'), 'listening');
    return proxy;
  }

  /** Go takes no proxy to `localhost` or to a loopback address, whatever these say. */
  get env(): Record<string, string> {
    const { href } = this.url;
    return { HTTP_PROXY: href, http_proxy: href, HTTPS_PROXY: href, https_proxy: href, NO_PROXY: '', no_proxy: '' };
  }

  [Symbol.dispose](): void {
    this.server.close();
    this.stopper.abort();
  }

  private get url(): URL {
    return new URL(`http://pull:${this.password}@127.0.0.1:${(this.server.address() as AddressInfo).port}`);
  }

  private endWithProxy(socket: Socket): Socket {
    // Every error is followed by 'close'.
    return addAbortSignal(this.stopper.signal, socket).on('error', () => {});
  }

  private async connect({ headers }: IncomingMessage, target: Target): Promise<{ socket: Socket; route: Route }> {
    if (headers['proxy-authorization'] !== proxyHeaders(this.url)[0]?.[1]) throw new Error('This is not skopeo.');
    const fail = (error: unknown): never => {
      this.failure = { host: target.host, cause: causeOf(error) };
      throw error;
    };
    const route = await pullRoute(this.registry, target, this.network).catch(fail);
    if (!route) {
      this.failure = { host: target.host, cause: undefined };
      throw new Error('The address is not allowed.');
    }
    const socket = await dial(target, route, { trust: createSecureContext() }, this.stopper.signal).catch(fail);
    return { socket: this.endWithProxy(socket), route };
  }

  private async tunnel(request: IncomingMessage, client: Duplex): Promise<void> {
    const { socket } = await this.connect(request, targetOf(`http://${request.url}`));
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, socket, client, () => {});
  }

  private async forward(request: IncomingMessage, reply: ServerResponse): Promise<void> {
    const url = new URL(request.url ?? '');
    const { socket, route } = await this.connect(request, targetOf(url.href));
    const next = 'proxy' in route && !route.tunnels ? route.proxy : undefined;
    const { 'proxy-authorization': _own, ...headers } = request.headers;
    const onward = httpRequest({
      method: request.method,
      path: next ? url.href : url.pathname + url.search,
      headers: { ...headers, ...Object.fromEntries(next ? proxyHeaders(next) : []), connection: 'close' },
      createConnection: () => socket,
    });
    // An error after the answer has begun ends that answer too.
    onward.on('error', () => {});
    pipeline(request, onward, () => {});
    const [answer]: IncomingMessage[] = await once(onward, 'response');
    if (answer) pipeline(answer, reply.writeHead(answer.statusCode ?? 502, answer.headers), () => {});
  }
}
