import { Agent, type ClientRequest, type IncomingMessage, request as httpRequest } from 'node:http';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import {
  type Headers,
  headersOf,
  MAX_HEADER_BYTES,
  type Reply,
  type Request,
  StaleConnection,
  valuesOf,
  withTrailers,
} from './exchange.js';

function replyOf(message: IncomingMessage): Reply {
  // Whoever reads the body is told of its errors.
  message.on('error', () => {});
  const { statusCode = 502, statusMessage, rawHeaders } = message;
  const trailers = (): Headers => headersOf(message.rawTrailers);
  return { status: statusCode, message: statusMessage, headers: headersOf(rawHeaders), body: message, trailers };
}

function answerTo(outgoing: ClientRequest): Promise<Reply> {
  return new Promise((resolve, reject) => {
    outgoing.on('error', (error) => reject(outgoing.reusedSocket ? new StaleConnection(error.message) : error));
    outgoing.once('response', (message) => resolve(replyOf(message)));
    outgoing.once('upgrade', (message, socket, head) => {
      if (head.length > 0) socket.unshift(head);
      resolve({ ...replyOf(message), body: [], upgraded: socket.on('error', () => {}) });
    });
  });
}

/** The far end of one client's HTTP connection: one connection of its own, made again if the server ends it. */
export class Upstream {
  private readonly agent = new Agent({ keepAlive: true, maxSockets: 1 });
  private closed = false;

  constructor(client: Duplex, connect: () => Promise<Duplex>) {
    const createConnection = (_options: unknown, done: (error: unknown, socket?: Duplex) => void): void => {
      connect().then((socket) => {
        socket.allowHalfOpen = false;
        // Node's pool calls these on a socket, and a link stream has none of them.
        for (const name of ['setKeepAlive', 'setTimeout', 'ref', 'unref']) {
          if (!(name in socket)) Object.assign(socket, { [name]: () => socket });
        }
        done(null, socket);
        if (this.closed) socket.destroy();
        // It was paused if its first bytes went elsewhere. Node listens to it from the next tick.
        else setImmediate(() => socket.listenerCount('data') > 0 && socket.resume());
      }, done);
    };
    Object.assign(this.agent, { createConnection });
    client.once('close', () => {
      this.closed = true;
      this.agent.destroy();
    });
  }

  send(request: Request): Promise<Reply> {
    const { method, url, headers, signal } = request;
    signal.throwIfAborted();
    const options = { method, path: url, agent: this.agent, setHost: false, maxHeaderSize: MAX_HEADER_BYTES };
    const outgoing = httpRequest(options);
    const answer = answerTo(outgoing);
    for (const [name, value] of headers) outgoing.appendHeader(name, value);
    // With neither header a request has no body, and none may follow it: the server would take that for a request.
    outgoing.useChunkedEncodingByDefault = false;
    if (['content-length', 'transfer-encoding'].every((name) => valuesOf(headers, name).length === 0)) outgoing.end();
    // A failure ends the request, which `answer` reports unless the server has answered already.
    else pipeline(withTrailers(request, outgoing), outgoing).catch(() => {});
    return answer;
  }
}
