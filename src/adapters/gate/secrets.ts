import { Duplex, pipeline, Readable, Transform } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib';
import type { SecretInfo } from '../../protocol/credentials.js';
import { type Body, type Handler, type Headers, type Reply, textReply, valuesOf, without } from '../relay/exchange.js';
import { Scrubber, type Swap } from './scrubber.js';

/** A WebSocket's message can end in what looks like the start of a secret, and must still arrive. */
const MESSAGE_END_MS = 100;

const GRPC = /^application\/grpc(-web)?($|[+;])/i;
const GRPC_PREFIX_BYTES = 5;
const GRPC_COMPRESSED = 1;

const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECODERS = new Map<string, () => Transform>([
  ...['gzip', 'x-gzip', 'deflate'].map((name) => [name, unzip] as const),
  ['br', () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
]);

/** The value is undefined if the vault cannot give it. */
export type Secret = SecretInfo & { value: string | undefined };

const base64 = (text: string): string => Buffer.from(text, 'latin1').toString('base64');

/** The spellings in which a server commonly echoes a value. */
export function echoesOf(value: string, standIn: string): Swap[] {
  const inJson = JSON.stringify(value).slice(1, -1);
  const plain = [value, inJson, inJson.replaceAll('/', '\\/'), encodeURIComponent(value)];
  return [...plain.map((spelling): Swap => [spelling, standIn]), [base64(value), base64(standIn)]];
}

async function* scrubbed(body: Body, scrubber: Scrubber): AsyncGenerator<Buffer> {
  for await (const bytes of body) yield scrubber.push(bytes);
  yield scrubber.flush();
}

/** For frames that state their lengths: each stand-in is as long as what it hides. */
function lengthKeeping(swaps: readonly Swap[]): Scrubber {
  return new Scrubber(swaps.map(([from, to]) => [from, to.slice(0, from.length).padEnd(from.length, '*')]));
}

/** A gRPC message follows a byte of flags and its length. None is held back, since its reader may have to answer it. */
async function* scrubbedMessages(body: Body, scrubber: Scrubber): AsyncGenerator<Buffer> {
  let prefix = Buffer.alloc(0);
  let left = 0;
  for await (let bytes of body) {
    const parts: Buffer[] = [];
    while (bytes.length > 0) {
      const part = bytes.subarray(0, left || GRPC_PREFIX_BYTES - prefix.length);
      bytes = bytes.subarray(part.length);
      if (left > 0) {
        left -= part.length;
        parts.push(scrubber.push(part), ...(left === 0 ? [scrubber.flush()] : []));
      } else if ((prefix = Buffer.concat([prefix, part])).length === GRPC_PREFIX_BYTES) {
        if (prefix.readUInt8(0) & GRPC_COMPRESSED)
          throw new Error('A compressed message cannot be searched for secrets.');
        left = prefix.readUInt32BE(1);
        parts.push(prefix);
        prefix = Buffer.alloc(0);
      }
    }
    yield Buffer.concat(parts);
  }
  yield Buffer.concat([prefix, scrubber.flush()]);
}

function scrubbedSocket(socket: Duplex, swaps: readonly Swap[]): Duplex {
  const scrubber = lengthKeeping(swaps);
  let timer: NodeJS.Timeout | undefined;
  const readable = new Transform({
    transform(bytes: Buffer, _encoding, done) {
      clearTimeout(timer);
      // While its reader holds this back, the rest of a secret may be waiting.
      const release = (): void => {
        if (readable.writableLength === 0) readable.push(scrubber.flush());
      };
      timer = setTimeout(release, MESSAGE_END_MS);
      done(null, scrubber.push(bytes));
    },
    flush(done) {
      clearTimeout(timer);
      done(null, scrubber.flush());
    },
  });
  // A failure destroys both, and so the pair.
  pipeline(socket, readable, () => {});
  return Duplex.from({ readable, writable: socket }).on('error', () => {});
}

/** The reply with each of those texts replaced, in its head, its body and its trailers. */
export function scrubReply(reply: Reply, swaps: readonly Swap[]): Reply {
  const scrubber = new Scrubber(swaps);
  const message = reply.message && scrubber.whole(reply.message);
  const clean = (fields: Headers): Headers =>
    fields.map(([name, value]) => [scrubber.whole(name), scrubber.whole(value)]);
  const headers = clean(reply.headers);
  if (reply.upgraded) return { ...reply, message, headers, upgraded: scrubbedSocket(reply.upgraded, swaps) };

  let { body } = reply;
  const codings = valuesOf(headers, 'content-encoding').join().toLowerCase().split(',');
  for (const coding of codings.map((each) => each.trim()).reverse()) {
    if (coding === '' || coding === 'identity') continue;
    const decoder = DECODERS.get(coding)?.();
    if (!decoder) return textReply(502, 'The reply is in an encoding that cannot be searched for secrets.');
    // A failure destroys the decoder, whose reader is told.
    body = pipeline(Readable.from(body), decoder, () => {});
  }
  const kept = without(headers, 'content-length', 'content-encoding');
  const isGrpc = valuesOf(headers, 'content-type').some((type) => GRPC.test(type));
  body = isGrpc ? scrubbedMessages(body, lengthKeeping(swaps)) : scrubbed(body, scrubber);
  return { ...reply, message, headers: kept, body, trailers: () => clean(reply.trailers?.() ?? []) };
}

/** Puts secrets into a request's headers, and their placeholders back into its reply. `next` must be safe from eavesdroppers. */
export function withSecrets(secretsNow: () => Promise<Secret[]>, next: Handler): Handler {
  return async (request) => {
    const secrets = await secretsNow();
    if (secrets.length === 0) return next(request);
    const swaps = secrets.flatMap(({ value, placeholder }) => (value ? echoesOf(value, placeholder) : []));
    const lost = new Set<string>();
    const fill = (text: string): string =>
      secrets.reduce(
        (filled, { name, placeholder, value }) => filled.replaceAll(placeholder, () => value ?? (lost.add(name), '')),
        text,
      );
    const fillHeader = (text: string): string => {
      const [, scheme, encoded = ''] = /^(basic +)([\w+/=]+)$/i.exec(text) ?? [];
      const plain = Buffer.from(encoded, 'base64').toString('latin1');
      if (!scheme || fill(plain) === plain) return fill(text);
      swaps.push([base64(fill(plain)), encoded]);
      return scheme + base64(fill(plain));
    };

    // Compression would hide an echo.
    const kept = without(request.headers, 'accept-encoding', 'grpc-accept-encoding', 'sec-websocket-extensions');
    const headers: Headers = [
      ...kept.map(([name, value]): Headers[number] => [name, fillHeader(value)]),
      ['Accept-Encoding', 'identity'],
    ];
    if (lost.size > 0) {
      return textReply(
        502,
        `${[...lost].join(', ')} was stored under another secret key. An admin has to set it again.`,
      );
    }
    return scrubReply(await next({ ...request, headers }), swaps);
  };
}
