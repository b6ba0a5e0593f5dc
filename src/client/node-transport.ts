import { on } from 'node:events';
import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { pipeline } from 'node:stream/promises';
import { WebSocket } from 'ws';
import { Channel } from './channel.js';
import { chunksOf, type Exchange, type Reply, refusalIn, unreachable } from './transport.js';

const HELD_FRAMES = 16;

export const VARIABLES: Record<string, string | undefined> = process.env;

/** One request. Unlike `fetch` it has no time limit, since an action or a first boot can take long. */
export function exchange(url: URL, token: string, { method, body, signal, host }: Exchange): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const headers = {
      authorization: `Bearer ${token}`,
      ...(body && { 'content-type': body.type }),
      ...(host && { host }),
    };
    const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, { method, headers, signal });
    let answered = false;
    request.on('error', (error) => {
      if (signal?.aborted) reject(signal.reason);
      // The server had closed this kept connection. Only a read is safe to send again.
      else if (method === 'GET' && request.reusedSocket && !answered)
        resolve(exchange(url, token, { method, signal, host }));
      else reject(unreachable(url, error));
    });
    request.once('response', (response) => {
      answered = true;
      if (response.statusCode === 200) return resolve(response);
      void refusalIn(response, response.statusCode, url)
        .then(reject, reject)
        .finally(() => request.writableEnded || request.destroy());
    });
    if (body === undefined || typeof body.bytes === 'string') request.end(body?.bytes);
    else pipeline(chunksOf(body.bytes), request).catch(reject);
  });
}

export interface SocketOptions {
  /** The open socket does not keep this process running. */
  unref?: boolean;
}

/** The socket comes paused, so that no message is lost before its reader is there. */
export function openSocket(url: URL, token: string, { unref }: SocketOptions = {}): Promise<WebSocket> {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(url, { headers: { authorization: `Bearer ${token}` } });
    socket.on('error', (error) => reject(unreachable(url, error)));
    socket.once('unexpected-response', (_request, response) => {
      void refusalIn(response, response.statusCode, url)
        .then(reject, reject)
        .finally(() => socket.terminate());
    });
    if (unref) socket.once('upgrade', (response) => response.socket.unref());
    socket.once('open', () => {
      socket.pause();
      resolve(socket);
    });
  });
}

export async function openChannel(url: URL, token: string, _api: URL): Promise<Channel> {
  const socket = await openSocket(url, token);
  const closed = new Promise<number>((resolve) => socket.once('close', resolve));
  const messages = on(socket, 'message', { close: ['close'], highWaterMark: HELD_FRAMES });
  socket.resume();
  return new Channel({
    async *read() {
      for await (const [data, binary] of messages) yield binary ? (data as Buffer) : String(data);
    },
    write: (frame) => new Promise((resolve) => socket.send(frame, (error) => resolve(!error))),
    closed,
    close: () => socket.terminate(),
  });
}
