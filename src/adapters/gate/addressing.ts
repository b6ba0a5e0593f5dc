import { isIP } from 'node:net';
import type { Target } from '../../protocol/egress.js';
import { hostName } from '../../protocol/egress-rules.js';
import { type Request, valuesOf } from '../relay/exchange.js';
import { isLoopback } from './routes.js';
import type { Sniffed } from './sniff.js';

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
export function isFor({ host, port }: Target, opening: Sniffed): boolean {
  if (opening.kind !== 'tls') return true;
  return opening.name === undefined ? port !== 443 || isIP(host) !== 0 || isLoopback(host) : names(opening.name, host);
}
