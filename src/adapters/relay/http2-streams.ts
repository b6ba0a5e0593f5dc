import { constants, type Http2Stream, type IncomingHttpHeaders } from 'node:http2';
import { type Headers, type Message, without } from './exchange.js';

/** HTTP/2 forbids these. */
const OF_HTTP1 = ['connection', 'keep-alive', 'proxy-connection', 'transfer-encoding', 'upgrade', 'http2-settings'];

/** Leaves out the fields whose names start with a colon. */
export function headersIn(fields: IncomingHttpHeaders): Headers {
  return Object.entries(fields).flatMap(
    ([name, values = []]): Headers => (name.startsWith(':') ? [] : [values].flat().map((value) => [name, value])),
  );
}

export function fieldsOf(headers: Headers): Record<string, string[]> {
  const fields: Record<string, string[]> = Object.create(null);
  for (const [name, value] of without(headers, ...OF_HTTP1)) (fields[name.toLowerCase()] ??= []).push(value);
  return fields;
}

function nextOf(stream: Http2Stream, ...events: string[]): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      for (const event of events) stream.off(event, done);
      resolve();
    };
    for (const event of events) stream.on(event, done);
  });
}

/** Node's own iterator can take a stream that was reset for a whole one, and drops what is unread when the connection ends. */
async function* bodyOf(stream: Http2Stream): AsyncGenerator<Buffer> {
  for (;;) {
    const bytes: Buffer | null = stream.read();
    if (bytes) yield bytes;
    else if (stream.readableEnded || stream.destroyed) break;
    else await nextOf(stream, 'readable', 'end', 'close');
  }
  if (stream.rstCode) throw new Error('The stream was reset.');
}

/** What follows the headers that a stream receives. Call it before any of that can arrive. */
export function receiveBody(stream: Http2Stream): Pick<Message, 'body' | 'trailers'> {
  let trailers: Headers = [];
  // Every error is followed by 'close'.
  stream.on('error', () => {}).once('trailers', (fields: IncomingHttpHeaders) => (trailers = headersIn(fields)));
  return { body: bodyOf(stream), trailers: () => trailers };
}

/**
 * Sends a body and its trailers, or else resets the stream. The stream must have been opened with `waitForTrailers`:
 * without that, Node ends a stream before it resets it, and a cut body looks whole.
 */
export async function sendBody(stream: Http2Stream, { body, trailers }: Message): Promise<void> {
  const isOpen = (): boolean => !stream.writableEnded && !stream.destroyed;
  try {
    // The body is read to its end even if no one wants it, so that its sender does not stall.
    for await (const bytes of body) {
      if (bytes.length > 0 && isOpen() && !stream.write(bytes)) await nextOf(stream, 'drain', 'aborted', 'close');
    }
    if (!isOpen()) return;
    const ready = nextOf(stream, 'wantTrailers', 'close');
    stream.end();
    await ready;
    if (!stream.closed) stream.sendTrailers(fieldsOf(trailers?.() ?? []));
  } catch {
    stream.close(constants.NGHTTP2_INTERNAL_ERROR);
  }
}
