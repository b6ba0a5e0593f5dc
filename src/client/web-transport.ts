import { Channel } from './channel.js';
import { chunksOf, type Exchange, type Reply, refusalIn, textOf, unreachable } from './transport.js';

/** A browser's socket does not say when it has drained. */
const DRAIN_POLL_MS = 10;
const MAX_UNSENT_BYTES = 1024 * 1024;

export const VARIABLES: Record<string, string | undefined> = {};

async function* chunksIn(stream: ReadableStream<Uint8Array> | null): AsyncGenerator<Uint8Array> {
  const reader = stream?.getReader();
  try {
    for (let next = await reader?.read(); next?.value; next = await reader?.read()) yield next.value;
  } finally {
    // A stream that has broken has said so already.
    await reader?.cancel().catch(() => {});
  }
}

export async function exchange(url: URL, token: string, { method, body, signal }: Exchange): Promise<Reply> {
  // Browsers stream no request over HTTP/1.1, unless it is a file.
  const parts: (Blob | Uint8Array<ArrayBuffer>)[] = [];
  if (body?.bytes instanceof Blob) parts.push(body.bytes);
  else for await (const bytes of chunksOf(body?.bytes ?? [])) parts.push(bytes as Uint8Array<ArrayBuffer>);
  const headers = { authorization: `Bearer ${token}`, ...(body && { 'content-type': body.type }) };
  const response = await fetch(url, { method, headers, signal, body: body && new Blob(parts) }).catch(
    (error: unknown) => {
      throw signal?.aborted ? signal.reason : unreachable(url, error);
    },
  );
  const reply = Object.assign(chunksIn(response.body), { headers: Object.fromEntries(response.headers) });
  if (response.status !== 200) throw await refusalIn(reply, response.status, url);
  return reply;
}

/** A browser sends no header on a WebSocket, and hides why one was refused. */
export async function openChannel(url: URL, token: string, api: URL): Promise<Channel> {
  const { ticket } = JSON.parse(await textOf(await exchange(new URL('tickets', api), token, { method: 'POST' })));
  const socket = new WebSocket(`${url.href.replace(/^http/, 'ws')}${url.search ? '&' : '?'}ticket=${ticket}`);
  socket.binaryType = 'arraybuffer';
  const frames: (Uint8Array | string)[] = [];
  let wake = (): void => {};
  socket.addEventListener('message', ({ data }) => {
    frames.push(typeof data === 'string' ? data : new Uint8Array(data));
    wake();
  });
  const closed = new Promise<number>((resolve) => socket.addEventListener('close', ({ code }) => resolve(code)));
  void closed.then(() => wake());
  await Promise.race([closed, new Promise((resolve) => socket.addEventListener('open', resolve))]);
  if (socket.readyState !== socket.OPEN && frames.length === 0) throw unreachable(url, 'the WebSocket was refused');
  return new Channel({
    async *read() {
      while (frames.length > 0 || socket.readyState !== socket.CLOSED) {
        if (frames.length > 0) yield* frames.splice(0);
        else await new Promise<void>((resolve) => (wake = resolve));
      }
    },
    async write(frame) {
      if (socket.readyState === socket.OPEN) socket.send(frame as Uint8Array<ArrayBuffer> | string);
      while (socket.readyState === socket.OPEN && socket.bufferedAmount > MAX_UNSENT_BYTES)
        await new Promise((resolve) => setTimeout(resolve, DRAIN_POLL_MS));
      return socket.readyState === socket.OPEN;
    },
    closed,
    close: () => socket.close(),
  });
}
