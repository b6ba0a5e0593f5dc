import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import { getProxyForUrl } from 'proxy-from-env';
import { parse as parseDomain } from 'tldts';
import type { Target } from '../../protocol/egress.js';
import { nameMatches } from '../../protocol/rule-matching.js';
import { isPublicAddress } from './addresses.js';
import type { Mirror } from './host-config.js';

/** How a connection is made. A proxy tunnels it, unless it is plain HTTP, which a proxy forwards request by request. */
export type Route = { addresses: string[] } | { proxy: URL; tunnels: boolean };

export interface Surroundings {
  /** `[gate.hosts]`. */
  mapped: Readonly<Record<string, string>>;
  mirror: Mirror | undefined;
  resolve: (host: string) => Promise<string[]>;
  proxyFor: (url: string) => string;
  ownAddresses: () => string[];
}

export const THIS_HOST: Omit<Surroundings, 'mapped' | 'mirror'> = {
  resolve: async (host) => (await lookup(host, { all: true, order: 'ipv4first' })).map(({ address }) => address),
  proxyFor: getProxyForUrl,
  ownAddresses: () => Object.values(networkInterfaces()).flatMap((each = []) => each.map(({ address }) => address)),
};

export function isLoopback(host: string): boolean {
  return host === 'localhost' || (isIP(host) === 4 && host.startsWith('127.'));
}

export function mappedAddress(mapped: Surroundings['mapped'], host: string): string | undefined {
  const patterns = Object.keys(mapped).filter((pattern) => nameMatches(pattern, host));
  const closest = patterns.includes(host) ? host : patterns.sort((a, b) => b.length - a.length)[0];
  return closest === undefined ? undefined : mapped[closest];
}

/**
 * Whether the rule `public` applies. `routeTo` refuses the other private addresses, but it lets a mapped name and a mirror
 * lead to one, and leaves a name that the host cannot resolve to its proxy.
 */
export async function countsAsPublic({ host, port }: Target, around: Surroundings): Promise<boolean> {
  const isPublic = (address: string): boolean => isPublicAddress(address, around.ownAddresses());
  const mapped = mappedAddress(around.mapped, host);
  if (mapped) return isPublic(mapped);
  if (isIP(host)) return !around.mirror || isPublic(host);
  const hasPublicSuffix = parseDomain(host, { validateHostname: false }).isIcann === true && !host.endsWith('.arpa');
  const proxy = around.mirror?.proxy ?? around.proxyFor(`${port === 80 ? 'http' : 'https'}://${host}:${port}`);
  if (!around.mirror) return hasPublicSuffix || !proxy;
  const addresses = await around.resolve(host).catch(() => undefined);
  return addresses ? addresses.every(isPublic) : hasPublicSuffix && Boolean(proxy);
}

/**
 * The way to a host that a rule or a grant allows, or undefined if it leads to an address that no one mapped and that is
 * not public. It resolves the name, and dials nothing.
 */
export async function routeTo({ host, port }: Target, around: Surroundings): Promise<Route | undefined> {
  const { mirror } = around;
  const mapped = mappedAddress(around.mapped, host);
  if (host === 'localhost')
    return { addresses: mirror && isIP(mirror.hostname) ? [mirror.hostname] : ['127.0.0.1', '::1'] };
  if (mapped) return { addresses: [mapped] };

  const tunnels = mirror?.secure ?? port !== 80;
  const named = mirror?.proxy ?? around.proxyFor(`${tunnels ? 'https' : 'http'}://${host}:${port}`);
  const proxy = named && !isLoopback(host) ? URL.parse(named) : undefined;
  // The address may hold a password, so it is not repeated.
  if (proxy === null || (proxy && !/^https?:$/.test(proxy.protocol)))
    throw new Error("the host's proxy is not HTTP(S)");
  if (!mirror && host.endsWith('.localhost')) return undefined;

  // Behind a proxy, the host often cannot resolve outside names. The proxy then decides where they lead.
  const resolving = isIP(host) ? Promise.resolve([host]) : around.resolve(host);
  const addresses = await (proxy ? resolving.catch(() => []) : resolving);
  const own = around.ownAddresses();
  if (!mirror && !addresses.every((address) => isPublicAddress(address, own))) return undefined;
  return proxy ? { proxy, tunnels } : { addresses };
}
