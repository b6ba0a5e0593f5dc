import { openSync, readdirSync, readFileSync } from 'node:fs';
import { createServer, type OnReadOpts, Socket, type SocketConstructorOpts } from 'node:net';
import { Writable } from 'node:stream';
import { MARKER } from '../src/adapters/link/frames.js';
import { GuestEnd } from '../src/adapters/link/guest-end.js';
import type { Accept } from '../src/adapters/link/mux.js';
import { firePrimer } from './primer.js';
import { duplicate, readWaiting } from './syscalls.js';

const PORT_NAME = 'rigyard.link';
const PORTS = '/sys/class/virtio-ports';
const NO_HOST_RETRY_MS = 50;
const READ_BYTES = 256 * 1024;
const PAGE_BYTES = 4096;
const SMALL_BYTES = 8192;
/** In a jail, the server's listening socket is inherited under this number. */
const LISTENER_FD = 3;

interface PipeBinding {
  Pipe: new (type: number) => { open(fd: number): number };
  constants: { SOCKET: number };
}

/** Node's own socket refuses a character device, and a file's reads would each go through a thread. */
function socketOn(fd: number, onread: OnReadOpts): Socket {
  const { Pipe, constants } = (process as unknown as { binding(name: string): PipeBinding }).binding('pipe_wrap');
  const handle = new Pipe(constants.SOCKET);
  handle.open(fd);
  return new Socket({ handle, onread } as SocketConstructorOpts);
}

/** A virtual machine's link is a virtio serial port. */
export function serveOnSerialPort(accept: Accept): () => GuestEnd {
  const name = readdirSync(PORTS).find((each) => readFileSync(`${PORTS}/${each}/name`, 'utf8').trim() === PORT_NAME);
  const port = openSync(`/dev/${name}`, 'r+');
  let socket: Socket;

  // Each write is costly, so small frames go out as one. Bytes lost with a host that went away are made good by the next greeting.
  const out = new Writable({
    highWaterMark: READ_BYTES,
    writev(chunks, done) {
      const all: Buffer[] = chunks.map(({ chunk }) => chunk);
      const parts = out.writableLength < all.length * SMALL_BYTES ? [Buffer.concat(all)] : all;
      for (const part of parts) socket.write(part, part === parts.at(-1) ? () => done() : undefined);
    },
  });
  const end = new GuestEnd(out, accept);

  let buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  const first = Buffer.allocUnsafeSlow(PAGE_BYTES);
  const receive = (length: number): boolean => {
    if (first[0] === MARKER[0]) firePrimer();
    if (buffer.length < READ_BYTES / 2) buffer = Buffer.allocUnsafeSlow(READ_BYTES);
    let filled = first.copy(buffer, 0, 0, length);
    // A read gives one page at most.
    for (let more = length === PAGE_BYTES ? 1 : 0; more > 0; filled += more) more = readWaiting(port, buffer.subarray(filled));
    const bytes = buffer.subarray(0, filled);
    buffer = buffer.subarray(filled);
    end.receive(bytes);
    return true;
  };
  // With no host, the port reads as ended.
  const listen = (): void => {
    socket = socketOn(duplicate(port), { buffer: first, callback: receive });
    socket.on('error', () => {}).on('end', () => socket.destroy());
    socket.on('close', () => {
      end.disconnect();
      setTimeout(listen, NO_HOST_RETRY_MS);
    });
  };
  listen();
  return () => end;
}

/** A jail's link is a Unix socket. A new connection replaces the last. */
export function serveOnSocket(accept: Accept): () => GuestEnd | undefined {
  let current: { socket: Socket; end: GuestEnd } | undefined;
  createServer((socket) => {
    current?.socket.destroy();
    const end = new GuestEnd(socket, accept);
    current = { socket, end };
    socket.on('data', (bytes: Buffer) => end.receive(bytes));
    // Every error is followed by 'close'.
    socket.on('error', () => {}).on('close', () => end.disconnect());
  }).listen({ fd: LISTENER_FD });
  return () => current?.end;
}
