import type { OutgoingMessage } from 'node:http';
import type { Duplex } from 'node:stream';

/** In their order and spelling. */
export type Headers = [name: string, value: string][];
export type Body = AsyncIterable<Buffer> | Iterable<Buffer>;

export interface Message {
  headers: Headers;
  body: Body;
  /** The headers that follow the body. They are known once it has been read. */
  trailers?: () => Headers;
  /** In HTTP/2, the headers end the stream. gRPC tells such a reply from one whose body is empty. */
  endsWithHeaders?: boolean;
}

export interface Request extends Message {
  method: string;
  /** As it was sent: a path, or a whole URL. */
  url: string;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
}

export interface Reply extends Message {
  status: number;
  message?: string;
  /** With status 101, the connection that goes on in another protocol. */
  upgraded?: Duplex;
}

/** One step on a request's way. A step that has no reply of its own passes the request to the next. */
export type Handler = (request: Request) => Promise<Reply>;

export const MAX_HEADER_BYTES = 64 * 1024;

/** A kept connection ended just as a request went out. Clients expect that, and try again if they are reset likewise. */
export class StaleConnection extends Error {}

/** The body of an HTTP/1 message, which gets its trailers before it ends. */
export async function* withTrailers({ body, trailers }: Message, outgoing: OutgoingMessage): AsyncGenerator<Buffer> {
  yield* body;
  outgoing.addTrailers(trailers?.() ?? []);
}

export function headersOf(raw: readonly string[]): Headers {
  return raw.flatMap((name, index): Headers => (index % 2 === 0 ? [[name, raw[index + 1] ?? '']] : []));
}

/** `name` is in lower case, here and below. */
export function valuesOf(headers: Headers, name: string): string[] {
  return headers.filter(([each]) => each.toLowerCase() === name).map(([, value]) => value);
}

export function without(headers: Headers, ...names: string[]): Headers {
  return headers.filter(([name]) => !names.includes(name.toLowerCase()));
}

/** Rigyard's own answer, in place of a server's. */
export function textReply(status: number, text: string): Reply {
  const body = Buffer.from(`Rigyard: ${text}\n`);
  const headers: Headers = [
    ['Content-Type', 'text/plain; charset=utf-8'],
    ['Content-Length', String(body.length)],
    ['X-Content-Type-Options', 'nosniff'],
    ['Connection', 'close'],
  ];
  return { status, headers, body: [body] };
}
