import dns, { type Answer } from 'dns-packet';

/** The guest's own address, at the start of 198.18.0.0/15. The rest of that range stands for names. */
export const OWN_ADDRESS = '198.18.0.1';
const RANGE_SIZE = 2 ** 17;
const FIRST = 2;
const NXDOMAIN = 3;
const TTL_S = 60;

/** Gives each name a made-up address, and remembers which. No question leaves the guest. */
export class Names {
  private readonly addresses = new Map<string, string>();
  private readonly names = new Map<string, string>();
  private next = FIRST;

  nameAt(address: string): string | undefined {
    return this.names.get(address);
  }

  /** The reply to a DNS query. Undefined for bytes that are none. */
  answer(bytes: Buffer): Buffer | undefined {
    try {
      const { id, type, questions = [] } = dns.decode(bytes);
      const [question] = questions;
      if (type !== 'query' || !question || questions.length > 1) return undefined;
      const name = question.name.toLowerCase();
      const known = /^[\w.-]+$/.test(name) && !name.endsWith('.arpa');
      const answers: Answer[] =
        known && question.type === 'A'
          ? [{ type: 'A', name: question.name, ttl: TTL_S, data: this.addressOf(name) }]
          : [];
      const flags = dns.RECURSION_DESIRED | dns.RECURSION_AVAILABLE | (known ? 0 : NXDOMAIN);
      return dns.encode({ id, type: 'response', flags, questions, answers });
    } catch {
      return undefined; // It is not DNS.
    }
  }

  private addressOf(name: string): string {
    if (/(^|\.)localhost$/.test(name)) return '127.0.0.1';
    const known = this.addresses.get(name);
    if (known) return known;
    const index = this.next;
    this.next = index + 2 < RANGE_SIZE ? index + 1 : FIRST;
    const address = `198.${18 + (index >> 16)}.${(index >> 8) & 255}.${index & 255}`;
    this.addresses.delete(this.names.get(address) ?? '');
    this.names.set(address, name);
    this.addresses.set(name, address);
    return address;
  }
}
