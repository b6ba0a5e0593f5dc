import ipaddr from 'ipaddr.js';

/** Set aside for documentation. Nothing of the host's answers there by default, and test networks use them as "outside". */
const DOCUMENTATION = ['192.0.2.0/24', '198.51.100.0/24', '203.0.113.0/24'].map((range) => ipaddr.parseCIDR(range));
/** Azure's host services, at an address that is public by its range. */
const METADATA = ['168.63.129.16'];
const GLOBAL_UNICAST = ipaddr.parseCIDR('2000::/3');
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');

/** The address that a packet would reach: an IPv4 one, if the text wraps it in IPv6. */
function destinationOf(text: string): ipaddr.IPv4 | ipaddr.IPv6 {
  const address = ipaddr.process(text.replace(/^\[|\]$/g, ''));
  const translated = address.kind() === 'ipv6' && address.match(NAT64);
  return translated ? ipaddr.fromByteArray(address.toByteArray().slice(-4)) : address;
}

/**
 * Whether the gate may dial an address that no one mapped. `own` are the host's, at which all that it serves can be
 * reached. Text that is no address is not public.
 */
export function isPublicAddress(text: string, own: readonly string[] = []): boolean {
  if (!ipaddr.isValid(text.replace(/^\[|\]$/g, ''))) return false;
  const address = destinationOf(text);
  const spelling = address.toNormalizedString();
  if ([...METADATA, ...own].some((each) => destinationOf(each).toNormalizedString() === spelling)) return false;
  if (address.kind() === 'ipv6') return address.range() === 'unicast' && address.match(GLOBAL_UNICAST);
  return address.range() === 'unicast' || DOCUMENTATION.some((range) => address.match(range));
}

/** The metadata services of AWS, Google and Alibaba that are in a private range. The usual one is link-local. */
const PRIVATE_METADATA = ['fd00:ec2::254', 'fd20:ce::254', '100.100.100.200'];

/** Whether the address is of an organisation's own network, where no cloud's metadata service is. */
export function isInternalAddress(text: string, withLoopback: boolean): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = destinationOf(text);
  const spelling = address.toNormalizedString();
  if (PRIVATE_METADATA.some((each) => destinationOf(each).toNormalizedString() === spelling)) return false;
  return ['private', 'uniqueLocal', 'carrierGradeNat', ...(withLoopback ? ['loopback'] : [])].includes(address.range());
}
