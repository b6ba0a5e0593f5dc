import { isIP } from 'node:net';
import type { Target } from '../../../protocol/egress.js';
import { isInternalAddress, isPublicAddress } from '../../gate/addresses.js';
import { type Route, routeTo, type THIS_HOST } from '../../gate/routes.js';

export type HostNetwork = typeof THIS_HOST;

const isLoopback = (address: string): boolean => isInternalAddress(address, true) && !isInternalAddress(address, false);

/**
 * Where a pull from that registry may connect, or undefined if it may not. A registry names more hosts, for its tokens and
 * its layers. None of them may be closer to this host than the registry is: public, then internal, then loopback.
 */
export async function pullRoute(registry: Target, target: Target, network: HostNetwork): Promise<Route | undefined> {
  const addressesOf = (host: string): Promise<string[]> =>
    isIP(host) ? Promise.resolve([host]) : network.resolve(host);
  const around = { ...network, mapped: {}, mirror: undefined };
  const route = await routeTo(target, around);
  if (route && target.host !== 'localhost') return route;

  // A name that only the host's proxy can resolve counts as public.
  const ofRegistry = await addressesOf(registry.host).catch(() => []);
  const own = network.ownAddresses();
  const isInside = ofRegistry.length > 0 && !ofRegistry.some((address) => isPublicAddress(address, own));
  if (!isInside && (target.host !== registry.host || target.port !== registry.port)) return undefined;
  const addresses = await addressesOf(target.host);
  const isAllowed = (address: string): boolean =>
    isInternalAddress(address, isInside && ofRegistry.every(isLoopback)) || isPublicAddress(address);
  if (!addresses.every(isAllowed)) return undefined;
  const mirror = { ...target, hostname: target.host, secure: target.port !== 80, proxy: undefined };
  return routeTo(target, { ...around, mirror, resolve: async () => addresses });
}
