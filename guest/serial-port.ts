import { constants, openSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { type OnReadOpts, Socket, type SocketConstructorOpts } from 'node:net';
import { Writable } from 'node:stream';
import { errnoOf } from '../src/protocol/errors.js';
import { duplicate, readWaiting } from './syscalls.js';

const PORTS = '/sys/class/virtio-ports';
const NO_HOST_RETRY_MS = 50;
const BATCH_BYTES = 512 * 1024;
/** One read gives no more. */
const PAGE_BYTES = 4096;
/** Below this, a copy costs less than a write of its own. */
const SMALL_BYTES = 8192;

interface PipeBinding {
  Pipe: new (type: number) => { open(fd: number): number };
  constants: { SOCKET: number };
}

export function openSerialPort(name: string): number {
  const device = readdirSync(PORTS).find((each) => readFileSync(`${PORTS}/${each}/name`, 'utf8').trim() === name);
  return openSync(`/dev/${device}`, constants.O_RDWR | constants.O_NONBLOCK);
}

/** It waits while there is no host: the guest can hear of a new one after that one's first bytes. */
export function writerOn(port: number): Writable {
  const writeAll = (parts: Buffer[], done: () => void, retryMs = 1): void => {
    for (let [part] = parts; part; [part] = parts) {
      try {
        const written = writeSync(port, part);
        if (written < part.length) parts[0] = part.subarray(written);
        else parts.shift();
        retryMs = 1;
      } catch (error) {
        // What is lost otherwise is made good by the next greeting.
        if (errnoOf(error) !== 'EAGAIN') break;
        return void setTimeout(writeAll, retryMs, parts, done, Math.min(2 * retryMs, NO_HOST_RETRY_MS));
      }
    }
    done();
  };
  const out: Writable = new Writable({
    highWaterMark: BATCH_BYTES,
    writev(chunks, done) {
      const parts: Buffer[] = chunks.map(({ chunk }) => chunk);
      writeAll(out.writableLength < parts.length * SMALL_BYTES ? [Buffer.concat(parts)] : parts, done);
    },
  });
  return out;
}

/** Node's own socket refuses a character device, and a file's reads would each go through a thread. */
function socketOn(fd: number, onread: OnReadOpts): Socket {
  const binding = (process as unknown as { binding(name: string): PipeBinding }).binding('pipe_wrap');
  const handle = new binding.Pipe(binding.constants.SOCKET);
  handle.open(fd);
  return new Socket({ handle, onread } as SocketConstructorOpts);
}

export function readPort(port: number, receive: (bytes: Buffer) => void): void {
  const first = Buffer.allocUnsafeSlow(PAGE_BYTES);
  let room = Buffer.allocUnsafeSlow(BATCH_BYTES);
  const callback = (length: number): boolean => {
    if (room.length < BATCH_BYTES / 4) room = Buffer.allocUnsafeSlow(BATCH_BYTES);
    let filled = first.copy(room, 0, 0, length);
    for (let last = length; last === PAGE_BYTES; filled += last) last = readWaiting(port, room.subarray(filled));
    const bytes = room.subarray(0, filled);
    room = room.subarray(filled);
    receive(bytes);
    return true;
  };
  // With no host, the port reads as ended.
  const listen = (): void => {
    const socket = socketOn(duplicate(port), { buffer: first, callback });
    socket.on('error', () => {}).on('end', () => socket.destroy());
    socket.on('close', () => setTimeout(listen, NO_HOST_RETRY_MS));
  };
  listen();
}
