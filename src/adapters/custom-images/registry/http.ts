import { once } from 'node:events';
import { type IncomingMessage, request as httpRequest } from 'node:http';
import type { Target } from '../../../protocol/egress.js';
import { RigyardError } from '../../../protocol/errors.js';
import { dial, proxyHeaders, secure } from '../../gate/dial.js';
import { type HostNetwork, pullRoute } from './route.js';
import type { Trust } from './trust.js';

const SILENCE_MS = 2 * 60_000;
const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

export interface Get {
  accept?: string;
  /** It is sent to the first address's origin only. */
  authorization?: string | undefined;
  /** The reply is checked against a digest, so a redirect may lead to plain HTTP. */
  hasDigest?: boolean;
  signal: AbortSignal;
}

function targetOf({ protocol, hostname, port }: URL): Target {
  return { host: hostname.replace(/^\[|\]$|\.$/g, ''), port: Number(port || (protocol === 'https:' ? 443 : 80)) };
}

/** The requests of one pull. Each address is checked before it is dialled, and so is each redirect. */
export class RegistryHttp {
  private readonly target: Target;
  private readonly network: HostNetwork;

  constructor(
    private readonly host: string,
    private readonly trust: Trust,
    network: HostNetwork,
  ) {
    this.target = targetOf(new URL(`https://${host}`));
    // A registry that changed its address during a pull could pass for an internal one.
    let addresses: Promise<string[]> | undefined;
    const resolve = (name: string): Promise<string[]> =>
      name === this.target.host ? (addresses ??= network.resolve(name)) : network.resolve(name);
    this.network = { ...network, resolve };
  }

  /** The caller reads the reply, or destroys it. */
  async get(first: URL, { accept = '*/*', authorization, hasDigest, signal }: Get): Promise<IncomingMessage> {
    let url = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const own = authorization && url.origin === first.origin ? { Authorization: authorization } : undefined;
      const mayBePlain = this.trust.isInsecure || (hasDigest && !own);
      if (url.protocol !== 'https:' && !(url.protocol === 'http:' && mayBePlain))
        throw new RigyardError('forbidden', `${this.host} leads to an address that is not HTTPS.`, url.host);
      const reply = await this.send(url, { Accept: accept, ...own }, signal);
      const { statusCode = 0, headers } = reply;
      if (!REDIRECTS.includes(statusCode) || !headers.location) return reply;
      reply.destroy();
      url = new URL(headers.location, url);
    }
    throw new RigyardError('unavailable', `${this.host} redirects more than ${MAX_REDIRECTS} times.`);
  }

  private async send(url: URL, headers: Record<string, string>, signal: AbortSignal): Promise<IncomingMessage> {
    const target = targetOf(url);
    const found = await pullRoute(this.target, target, this.network);
    if (!found) {
      const why =
        'leads to an address that a pull may not reach. Only an internal registry may use internal hosts, only one on loopback may use loopback, and none may use a metadata service.';
      throw new RigyardError('forbidden', `${this.host} ${why}`, target.host);
    }
    const isTls = url.protocol === 'https:';
    const route = 'proxy' in found ? { ...found, tunnels: isTls } : found;
    const proxy = 'proxy' in route && !isTls ? route.proxy : undefined;
    const { context, isInsecure } = this.trust;
    const plain = await dial(target, route, { trust: context }, signal);
    const socket = isTls ? await secure(plain, target.host, context, signal, { verify: !isInsecure }) : plain;
    socket.allowHalfOpen = false;
    const request = httpRequest({
      path: (proxy ? url.origin : '') + url.pathname + url.search,
      headers: {
        Host: url.host,
        'User-Agent': 'rigyard',
        ...headers,
        ...Object.fromEntries(proxy ? proxyHeaders(proxy) : []),
      },
      createConnection: () => socket,
      signal,
    });
    // Whoever waits for the reply or reads it is told of an error.
    request.on('error', () => {}).setTimeout(SILENCE_MS, () => request.destroy(new Error('it stopped sending')));
    const [reply] = (await once(request.end(), 'response')) as [IncomingMessage];
    return reply.on('error', () => {});
  }
}
