import { METHODS } from 'node:http';

/**
 * What a connection's first bytes show. A TLS name is undefined if none was sent, and empty if it cannot be read.
 * `protocols` are those that the client offers to speak inside TLS. Without TLS, `h2` is set if it starts in HTTP/2.
 */
export type Opening =
  { kind: 'tls'; name: string | undefined; protocols?: string[] } | { kind: 'http'; h2?: true } | { kind: 'other' };
/** With `unsure`, the bytes may just as well be a whole message of another protocol, which waits for its answer. */
export type Sniffed = Opening | { kind: 'incomplete' | 'unsure' };

const MAX_OPENING_BYTES = 64 * 1024;
const RECORD_HEADER_BYTES = 5;
const HANDSHAKE = 22;
const CLIENT_HELLO = 1;
const SERVER_NAME = 0;
const ALPN = 16;

const UNREADABLE: Opening = { kind: 'tls', name: '' };
// Looser than the standard, since some servers are.
const REQUEST_LINE = /^\s*[\w-]{1,32}[ \t][^\n]*[ \t]HTTP\/\d/i;
const START_OF_LINE = /^\s*([\w-]{1,32}([ \t][^\n]*)?)?$/;

class Reader {
  private offset = 0;

  constructor(private readonly bytes: Buffer) {}

  get done(): boolean {
    return this.offset === this.bytes.length;
  }

  take(length: number): Buffer {
    if (this.offset + length > this.bytes.length) throw new RangeError('A field runs past its end.');
    return this.bytes.subarray(this.offset, (this.offset += length));
  }

  number(size: number): number {
    return this.take(size).readUIntBE(0, size);
  }

  /** A field that is led by its length. */
  vector(size: number): Buffer {
    return this.take(this.number(size));
  }
}

function protocolsIn(extension: Buffer): string[] {
  const protocols: string[] = [];
  for (const list = new Reader(new Reader(extension).vector(2)); !list.done; )
    protocols.push(list.vector(1).toString('latin1'));
  return protocols;
}

function readHello(body: Buffer): Opening {
  const names: string[] = [];
  let protocols: string[] | undefined;
  try {
    const hello = new Reader(body);
    hello.take(2 + 32); // version, random
    for (const size of [1, 2, 1]) hello.vector(size); // session, ciphers, compression
    for (const extensions = new Reader(hello.done ? Buffer.alloc(0) : hello.vector(2)); !extensions.done; ) {
      const type = extensions.number(2);
      const data = extensions.vector(2);
      if (type === ALPN) protocols = protocolsIn(data);
      if (type !== SERVER_NAME) continue;
      for (const list = new Reader(new Reader(data).vector(2)); !list.done; ) {
        list.take(1); // the kind of name
        names.push(list.vector(2).toString('latin1'));
      }
    }
  } catch {
    return UNREADABLE;
  }
  return names.length > 1 ? UNREADABLE : { kind: 'tls', name: names[0], protocols };
}

/** A hello may be cut into records of any size. */
function sniffTls(bytes: Buffer): Sniffed {
  const fragments: Buffer[] = [];
  let start = 0;
  while (start + RECORD_HEADER_BYTES <= bytes.length && bytes[start] === HANDSHAKE) {
    const end = start + RECORD_HEADER_BYTES + bytes.readUInt16BE(start + 3);
    fragments.push(bytes.subarray(start + RECORD_HEADER_BYTES, end));
    start = end;
  }
  const message = Buffer.concat(fragments);
  if (message.length > 0 && message[0] !== CLIENT_HELLO) return { kind: 'tls', name: undefined };
  const end = message.length >= 4 ? 4 + message.readUIntBE(1, 3) : Number.POSITIVE_INFINITY;
  if (end <= message.length) return readHello(message.subarray(4, end));
  const interrupted = start < bytes.length && bytes[start] !== HANDSHAKE;
  return interrupted || bytes.length >= MAX_OPENING_BYTES ? UNREADABLE : { kind: 'incomplete' };
}

export function sniff(bytes: Buffer): Sniffed {
  const [type = 0, major] = bytes;
  if (bytes.length === 0) return { kind: 'incomplete' };
  // Any kind of record counts, since a server may skip an alert and take the hello behind it.
  if (type >= 20 && type <= 23) {
    if (major === undefined) return { kind: 'unsure' };
    if (major === 3) return type === HANDSHAKE ? sniffTls(bytes) : { kind: 'tls', name: undefined };
  }
  const text = bytes.toString('latin1', 0, MAX_OPENING_BYTES);
  if (text.startsWith('PRI * HTTP/2')) return { kind: 'http', h2: true };
  if (REQUEST_LINE.test(text)) return { kind: 'http' };
  if (!START_OF_LINE.test(text)) return { kind: 'other' };
  const isMethod = METHODS.some((method) => text.startsWith(`${method} /`));
  if (bytes.length >= MAX_OPENING_BYTES) return { kind: isMethod ? 'http' : 'other' };
  return { kind: isMethod ? 'incomplete' : 'unsure' };
}
