import { openSync, read, readdirSync, readFileSync, write } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { Writable } from 'node:stream';
import { GuestEnd } from '../src/adapters/link/guest-end.js';
import type { Accept } from '../src/adapters/link/mux.js';

const PORT_NAME = 'rigyard.link';
const PORTS = '/sys/class/virtio-ports';
const NO_HOST_RETRY_MS = 50;
const READ_BYTES = 256 * 1024;
/** In a jail, the server's listening socket is inherited under this number. */
const LISTENER_FD = 3;

/** A virtual machine's link is a virtio serial port. */
export function serveOnSerialPort(accept: Accept): () => GuestEnd {
  const port = readdirSync(PORTS).find((name) => readFileSync(`${PORTS}/${name}/name`, 'utf8').trim() === PORT_NAME);
  const fd = openSync(`/dev/${port}`, 'r+');

  const writeAll = (bytes: Buffer, done: () => void): void =>
    write(fd, bytes, (error, written) => {
      // Bytes lost with a host that went away are made good by the next greeting.
      if (error || written === bytes.length) done();
      else writeAll(bytes.subarray(written), done);
    });
  // Each write is costly, so the frames that queue up behind one go out together.
  const out = new Writable({
    highWaterMark: READ_BYTES,
    writev: (chunks, done) => writeAll(Buffer.concat(chunks.map(({ chunk }) => chunk)), done),
  });
  const end = new GuestEnd(out, accept);

  const buffer = Buffer.allocUnsafeSlow(READ_BYTES);
  const readOn = (): void =>
    read(fd, buffer, 0, READ_BYTES, null, (error, length) => {
      if (error || length === 0) return void setTimeout(readOn, NO_HOST_RETRY_MS);
      const bytes = Buffer.from(buffer.subarray(0, length));
      readOn();
      end.receive(bytes);
    });
  readOn();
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
