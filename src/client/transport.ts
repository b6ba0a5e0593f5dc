import { type IncomingMessage, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { WebSocket } from 'ws';
import { ERRORS, messageOf, type Problem, RigyardError } from '../protocol/errors.js';

export type Bytes = string | Uint8Array | AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export function chunksOf(bytes: Bytes): AsyncIterable<Uint8Array> | Iterable<Uint8Array> {
  return typeof bytes === 'string' || bytes instanceof Uint8Array ? [Buffer.from(bytes)] : bytes;
}

export function errorOf({ code, detail, guest_text }: Problem): RigyardError {
  return new RigyardError(code, detail, guest_text);
}

export function unreachable(url: URL, error: unknown): RigyardError {
  return new RigyardError('unavailable', `The server at ${url.origin} did not answer: ${messageOf(error)}`);
}

async function refusalIn(response: IncomingMessage, url: URL): Promise<RigyardError> {
  const isProblem = response.headers['content-type']?.startsWith('application/problem+json');
  const body = await text(response).catch(() => '');
  const problem: Problem | undefined = isProblem && body ? JSON.parse(body) : undefined;
  if (problem && Object.hasOwn(ERRORS, problem.code)) return errorOf(problem);
  return new RigyardError(
    'unavailable',
    problem?.detail ?? `${url.origin} answered with status ${response.statusCode}.`,
  );
}

export interface Exchange {
  method: string;
  body?: { type: string; bytes: Bytes };
  signal?: AbortSignal;
}

/** One request. Unlike `fetch` it has no time limit, since an action or a first boot can take long. */
export function exchange(url: URL, token: string, { method, body, signal }: Exchange): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const headers = { authorization: `Bearer ${token}`, ...(body && { 'content-type': body.type }) };
    const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, { method, headers, signal });
    request.on('error', (error) => reject(signal?.aborted ? signal.reason : unreachable(url, error)));
    request.once('response', (response) => {
      if (response.statusCode === 200) return resolve(response);
      void refusalIn(response, url)
        .then(reject, reject)
        .finally(() => request.writableEnded || request.destroy());
    });
    if (body === undefined || typeof body.bytes === 'string') request.end(body?.bytes);
    else pipeline(chunksOf(body.bytes), request).catch(reject);
  });
}

/** The socket comes paused, so that no message is lost before its reader is there. */
export function openSocket(url: URL, token: string): Promise<WebSocket> {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(url, { headers: { authorization: `Bearer ${token}` } });
    socket.on('error', (error) => reject(unreachable(url, error)));
    socket.once('unexpected-response', (_request, response) => {
      void refusalIn(response, url)
        .then(reject, reject)
        .finally(() => socket.terminate());
    });
    socket.once('open', () => {
      socket.pause();
      resolve(socket);
    });
  });
}
