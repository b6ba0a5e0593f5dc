import { type ClientHttp2Session, type ClientHttp2Stream, connect, constants } from 'node:http2';
import type { Duplex } from 'node:stream';
import { MAX_HEADER_BYTES, type Reply, type Request, StaleConnection, valuesOf, without } from './exchange.js';
import { fieldsOf, headersIn, receiveBody, sendBody } from './http2-streams.js';

/** How far a server may send ahead of the client. The protocol's 64 KB would hold a distant download to about 1 MB/s. */
const STREAM_WINDOW_BYTES = 1024 * 1024;
const CONNECTION_WINDOW_BYTES = 16 * STREAM_WINDOW_BYTES;

function answerTo(outgoing: ClientHttp2Stream): Promise<Reply> {
  const rest = receiveBody(outgoing);
  return new Promise((resolve, reject) => {
    outgoing.once('response', (fields, flags) => {
      const endsWithHeaders = (flags & constants.NGHTTP2_FLAG_END_STREAM) !== 0;
      resolve({ ...rest, status: fields[':status'] ?? 502, headers: headersIn(fields), endsWithHeaders });
    });
    outgoing.once('close', () => {
      const wasUnread = outgoing.rstCode === constants.NGHTTP2_REFUSED_STREAM;
      reject(wasUnread ? new StaleConnection() : new Error('it broke off the request'));
    });
  });
}

/** The far end of one client's HTTP/2 connection: one connection of its own, made again if the server ends it. */
export class Http2Upstream {
  private latest: Promise<ClientHttp2Session> | undefined;
  /** One that the server has said goodbye to may still have streams. */
  private readonly sockets = new Set<Duplex>();

  constructor(
    private readonly client: Duplex,
    private readonly scheme: 'http' | 'https',
    private readonly dial: () => Promise<Duplex>,
  ) {
    client.once('close', () => this.sockets.forEach((socket) => socket.destroy()));
  }

  async send(request: Request): Promise<Reply> {
    const { method, url, headers, endsWithHeaders = false, signal } = request;
    const session = await this.session();
    signal.throwIfAborted();
    if (session.closed || session.destroyed) throw new StaleConnection();
    const [authority] = valuesOf(headers, 'host');
    const outgoing = session.request(
      { ...fieldsOf(without(headers, 'host')), ':method': method, ':path': url, ':authority': authority },
      { endStream: endsWithHeaders, waitForTrailers: !endsWithHeaders },
    );
    // A stream that has closed is kept until its reply is read.
    signal.addEventListener('abort', () =>
      outgoing.closed ? outgoing.destroy() : outgoing.close(constants.NGHTTP2_CANCEL),
    );
    const answer = answerTo(outgoing);
    void sendBody(outgoing, request);
    return answer;
  }

  private async session(): Promise<ClientHttp2Session> {
    const { latest } = this;
    const kept = await latest?.catch(() => undefined);
    if (kept && !kept.closed && !kept.destroyed) return kept;
    // Another request may have begun to connect meanwhile.
    if (!this.latest || this.latest === latest) this.latest = this.open();
    return this.latest;
  }

  private async open(): Promise<ClientHttp2Session> {
    const socket = await this.dial();
    if (this.client.destroyed) socket.destroy();
    if (socket.destroyed) throw new StaleConnection();
    socket.allowHalfOpen = false;
    this.sockets.add(socket.once('close', () => this.sockets.delete(socket)));
    const settings = { enablePush: false, initialWindowSize: STREAM_WINDOW_BYTES, maxHeaderListSize: MAX_HEADER_BYTES };
    const session = connect(`${this.scheme}://dialled.invalid`, { createConnection: () => socket, settings });
    // After a goodbye, Node would end the open streams as if they were whole.
    socket.prependListener('error', (error) => session.destroy(error));
    session.on('error', () => {}).setLocalWindowSize(CONNECTION_WINDOW_BYTES);
    return session;
  }
}
