// What the two transports share. A bundler for the web takes `web-transport.ts` in place of `node-transport.ts`.
import { ERRORS, messageOf, NoAnswer, type Problem, RigyardError } from '../protocol/errors.js';

export type Bytes = string | Uint8Array | Blob | AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export interface Exchange {
  method: string;
  body?: { type: string; bytes: Bytes };
  signal?: AbortSignal;
  host?: string;
}

export type Reply = AsyncIterable<Uint8Array> & { headers: Record<string, string | string[] | undefined> };

export function chunksOf(bytes: Bytes): AsyncIterable<Uint8Array> | Iterable<Uint8Array> {
  if (typeof bytes === 'string') return [new TextEncoder().encode(bytes)];
  // Only Node reads one here, and its streams can be iterated.
  if (bytes instanceof Blob) return bytes.stream() as ReadableStream & AsyncIterable<Uint8Array>;
  return bytes instanceof Uint8Array ? [bytes] : bytes;
}

export async function textOf(reply: Reply): Promise<string> {
  const decoder = new TextDecoder();
  let text = '';
  for await (const bytes of reply) text += decoder.decode(bytes, { stream: true });
  return text;
}

export function errorOf({ code, detail, guest_text }: Problem): RigyardError {
  return new RigyardError(code, detail, guest_text);
}

/** A reply that has begun can give no error, and only breaks off. */
export async function* bytesIn(reply: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  try {
    yield* reply;
  } catch {
    throw new NoAnswer('unavailable', "The server's reply broke off before its end. The server's log may say why.");
  }
}

export function unreachable(url: URL, error: unknown): RigyardError {
  return new NoAnswer('unavailable', `The server at ${url.origin} did not answer: ${messageOf(error)}`);
}

export async function refusalIn(reply: Reply, status: number | undefined, url: URL): Promise<RigyardError> {
  const isProblem = String(reply.headers['content-type']).startsWith('application/problem+json');
  const body = await textOf(reply).catch(() => '');
  const problem: Problem | undefined = isProblem && body ? JSON.parse(body) : undefined;
  if (problem && Object.hasOwn(ERRORS, problem.code)) return errorOf(problem);
  return new NoAnswer('unavailable', problem?.detail ?? `${url.origin} answered with status ${status}.`);
}
