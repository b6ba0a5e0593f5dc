import type { Duplex } from 'node:stream';

/** In their order and spelling. */
export type Headers = [name: string, value: string][];
export type Body = AsyncIterable<Buffer> | Iterable<Buffer>;

export interface Request {
  method: string;
  /** As it was sent: a path, or a whole URL. */
  url: string;
  headers: Headers;
  body: Body;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
}

export interface Reply {
  status: number;
  message?: string;
  headers: Headers;
  body: Body;
  /** With status 101, the connection that goes on in another protocol. */
  upgraded?: Duplex;
}

/** One step on a request's way. A step that has no reply of its own passes the request to the next. */
export type Handler = (request: Request) => Promise<Reply>;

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
