import { createServer, IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { TLSSocket } from 'node:tls';
import { reset, splice } from '../link/splice.js';
import {
  type Handler,
  headersOf,
  MAX_HEADER_BYTES,
  type Reply,
  type Request,
  valuesOf,
  without,
  withTrailers,
} from './exchange.js';

/** Requests that a client may send ahead of their replies. */
const MAX_PIPELINED = 256;

/** An offer of HTTP/2 is passed over, since its requests could not be read. Node asks this property which is which. */
class Incoming extends IncomingMessage {
  declare private offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && !offersHttp2(this);
  }

  set upgrade(offered: boolean) {
    this.offersUpgrade = offered;
  }
}

function offersHttp2({ headers }: IncomingMessage): boolean {
  return /h2|http\/2/i.test(headers.upgrade ?? '');
}

function requestOf(message: IncomingMessage, signal: AbortSignal): Request {
  // Node has answered an "Expect" already.
  const dropped = ['expect', ...(offersHttp2(message) ? ['upgrade', 'http2-settings', 'connection'] : [])];
  return {
    method: message.method ?? 'GET',
    url: message.url ?? '/',
    headers: without(headersOf(message.rawHeaders), ...dropped),
    body: message.iterator({ destroyOnReturn: false }),
    trailers: () => headersOf(message.rawTrailers),
    signal,
  };
}

async function respond(response: ServerResponse, reply: Reply): Promise<void> {
  const { status, message, headers } = reply;
  const closes = valuesOf(headers, 'connection').some((value) => /\bclose\b/i.test(value));
  const kept = without(headers, 'transfer-encoding', 'trailer', 'keep-alive', 'connection');
  response.sendDate = false;
  response.writeHead(status, message, [...kept.flat(), ...(closes ? ['Connection', 'close'] : [])]);
  // A stream of events may send nothing for a long time.
  if (valuesOf(headers, 'content-length').length === 0) response.flushHeaders();
  await pipeline(withTrailers(reply, response), response);
}

async function respondToUpgrade(client: Duplex, { status, message, headers, body, upgraded }: Reply): Promise<void> {
  const kept = upgraded ? headers : [...without(headers, 'transfer-encoding', 'connection'), ['Connection', 'close']];
  const lines = [`HTTP/1.1 ${status} ${message ?? STATUS_CODES[status]}`, ...kept.map((pair) => pair.join(': '))];
  client.write(`${lines.join('\r\n')}\r\n\r\n`, 'latin1');
  if (upgraded) return splice(client, upgraded);
  await pipeline(body, client.resume());
}

/** Reads HTTP/1 from one connection, and answers each request with what the handler gives. If that fails, resets it. */
export function serveHttp(client: Duplex, handler: Handler): void {
  const gone = new AbortController();
  const fail = (): void => reset(client);
  let pending = 0;
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = (work: () => Promise<void>): void => {
    if (++pending > MAX_PIPELINED) return fail();
    last = last
      .then(() => (gone.signal.aborted ? undefined : work()))
      .catch(fail)
      .finally(() => pending--);
  };

  const options = { IncomingMessage: Incoming, maxHeaderSize: MAX_HEADER_BYTES, requireHostHeader: false };
  const server = createServer({ ...options, keepAliveTimeout: 0 }, (message, response) =>
    inTurn(async () => {
      await respond(response, await handler(requestOf(message, gone.signal)));
      message.resume();
    }),
  );
  server.on('upgrade', (message: IncomingMessage, _socket, head: Buffer) => {
    if (head.length > 0) client.unshift(head);
    inTurn(async () => respondToUpgrade(client, await handler({ ...requestOf(message, gone.signal), body: [] })));
  });
  // `printf ... | nc` ends its side and still waits for the reply. Over TLS an end means that the client has left.
  Object.assign(server, { httpAllowHalfOpen: !(client instanceof TLSSocket) });
  client.on('error', () => {}).once('close', () => gone.abort(new Error('The client has gone.')));
  server.emit('connection', client);
  client.resume();
}
