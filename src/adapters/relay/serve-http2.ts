import { constants, type IncomingHttpHeaders, performServerHandshake, type ServerHttp2Stream } from 'node:http2';
import type { Duplex } from 'node:stream';
import { TLSSocket } from 'node:tls';
import type { LimitFunction } from 'p-limit';
import { reset } from '../link/splice.js';
import {
  type Handler,
  type Headers,
  MAX_HEADER_BYTES,
  type Request,
  StaleConnection,
  textReply,
  without,
} from './exchange.js';
import { fieldsOf, headersIn, receiveBody, sendBody } from './http2-streams.js';

const MAX_STREAMS = 100;

function requestOf(stream: ServerHttp2Stream, fields: IncomingHttpHeaders): Request {
  const gone = new AbortController();
  stream.once('close', () => gone.abort(new Error('The client has gone.')));
  // If the two differ, the request has two hosts, which no handler accepts.
  const hosts = new Set([fields[':authority'], fields.host].filter((host) => host !== undefined));
  const named: Headers = [...hosts].map((host) => ['host', host]);
  return {
    ...receiveBody(stream),
    method: fields[':method'] ?? '',
    url: fields[':path'] ?? '',
    headers: [...named, ...without(headersIn(fields), 'host', 'expect')],
    endsWithHeaders: stream.endAfterHeaders,
    signal: gone.signal,
  };
}

async function answer(stream: ServerHttp2Stream, request: Request, handler: Handler): Promise<void> {
  if (stream.closed) return;
  let isRead = false;
  async function* body(): AsyncGenerator<Buffer> {
    isRead = true;
    yield* request.body;
  }
  const reply =
    request.method === 'CONNECT'
      ? textReply(405, 'The gate opens no tunnels.')
      : await handler({ ...request, body: body() });
  const ending = reply.endsWithHeaders ? { endStream: true } : { waitForTrailers: true };
  stream.respond({ ...fieldsOf(reply.headers), ':status': reply.status }, ending);
  await sendBody(stream, reply);
  if (!isRead) stream.resume();
}

/**
 * Reads HTTP/2 from one connection, and answers each request with what the handler gives. If that fails, resets the
 * stream. Each request waits for a turn from `inTurn`. TLS must not have finished its handshake yet.
 */
export function serveHttp2(client: Duplex, handler: Handler, inTurn: LimitFunction): void {
  if (client.destroyed) return;
  // A session waits for this event, which Node emits only on a client's side.
  if (client instanceof TLSSocket) client.once('secure', () => client.emit('secureConnect'));
  const settings = { maxConcurrentStreams: MAX_STREAMS, maxHeaderListSize: MAX_HEADER_BYTES };
  const session = performServerHandshake(client, { settings });
  session.on('error', () => reset(client));
  // HTTP/2 has no half-closed connections.
  client.once('end', () => client.destroy());
  session.on('stream', (stream: ServerHttp2Stream, fields: IncomingHttpHeaders) => {
    const request = requestOf(stream, fields);
    inTurn(() => {
      if (fields.expect && !stream.closed) stream.additionalHeaders({ ':status': 100 });
      return answer(stream, request, handler);
    }).catch((error: unknown) =>
      stream.close(
        error instanceof StaleConnection ? constants.NGHTTP2_REFUSED_STREAM : constants.NGHTTP2_INTERNAL_ERROR,
      ),
    );
  });
}
