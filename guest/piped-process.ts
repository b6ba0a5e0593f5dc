import { closeSync, fchmodSync, readSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Command } from '../src/protocol/guest-services.js';
import { onHost } from './identity.js';
import { type Started, startProcess } from './processes.js';
import { makePipe } from './syscalls.js';

/** The most that a pipe holds, unless root raises the kernel's limit. */
const MAX_PIPE_BYTES = 1024 * 1024;

export class OutputPipe {
  readonly socket: Socket;

  constructor(private readonly fd: number) {
    this.socket = new Socket({ fd, readable: true, writable: false });
  }

  /**
   * Takes what has been written so far, without waiting for the end: a process in the background may hold the pipe for
   * ever. What it writes later is dropped, so that it neither blocks nor dies of SIGPIPE.
   */
  takeRest(): Buffer {
    this.socket.removeAllListeners('data').pause();
    const parts: Buffer[] = [];
    for (let part = this.socket.read(); part !== null; part = this.socket.read()) parts.push(part);
    for (let total = 0; !this.socket.destroyed && total < MAX_PIPE_BYTES; ) {
      const part = this.readNow();
      if (part.length === 0) break;
      parts.push(part);
      total += part.length;
    }
    this.socket.resume();
    return Buffer.concat(parts);
  }

  private readNow(): Buffer {
    try {
      return Buffer.from(scratch.subarray(0, readSync(this.fd, scratch)));
    } catch {
      return Buffer.alloc(0); // EAGAIN: the pipe is empty.
    }
  }
}

const scratch = Buffer.allocUnsafeSlow(64 * 1024);

export interface PipedProcess extends Started {
  stdin: Socket;
  /** Standard output, then standard error unless the two are merged. */
  outputs: OutputPipe[];
}

export async function startPiped(command: Command, output: 'apart' | 'merged'): Promise<PipedProcess> {
  const input = makePipe();
  const stdout = makePipe();
  const stderr = output === 'apart' ? makePipe() : stdout;
  const pipes = [...new Set([stdout, stderr])];
  try {
    // Any account may then open them again, as `> /dev/stderr` does.
    if (!onHost) for (const { read } of [input, ...pipes]) fchmodSync(read, 0o666);
    const started = await startProcess(command, [input.read, stdout.write, stderr.write]);
    // EPIPE only means that the command does not want more.
    const stdin = new Socket({ fd: input.write, readable: false, writable: true }).on('error', () => {});
    return { ...started, stdin, outputs: pipes.map((pipe) => new OutputPipe(pipe.read)) };
  } catch (error) {
    for (const fd of [input.write, ...pipes.map((pipe) => pipe.read)]) closeSync(fd);
    throw error;
  } finally {
    for (const fd of [input.read, ...pipes.map((pipe) => pipe.write)]) closeSync(fd);
  }
}

/** Writes all of `source`, at the pace of the reader. Rejects if the reader has gone. */
export async function feed(stdin: Socket, source: AsyncIterable<Buffer>): Promise<void> {
  for await (const bytes of source) {
    await new Promise<void>((resolve, reject) => stdin.write(bytes, (error) => (error ? reject(error) : resolve())));
  }
}
