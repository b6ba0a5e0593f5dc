import { closeSync, constants, existsSync, openSync, readSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ReadStream } from 'node:tty';
import { errnoOf } from '../src/protocol/errors.js';
import { GUEST_BUSYBOX, type TerminalSize } from '../src/protocol/guest-services.js';
import { onHost } from './identity.js';
import { type Exit, signalTree, startProcess } from './processes.js';
import { setPtySize, unlockPty } from './syscalls.js';

const FULL_RETRY_MS = 10;
/** More than the kernel buffers for a terminal. */
const MAX_LAST_READS = 64;

/** A shell on a pseudo-terminal. */
export interface Pty {
  output: ReadStream;
  /** Resolves after the last output. */
  exited: Promise<Exit>;
  write(bytes: Buffer): Promise<void>;
  resize(size: TerminalSize): void;
  kill(): void;
}

export async function startPty(size: TerminalSize): Promise<Pty> {
  const master = openSync('/dev/ptmx', constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK);
  const path = unlockPty(master);
  // Held until the shell ends: with no one on that side, reading the master fails.
  const slave = openSync(path, constants.O_RDWR | constants.O_NOCTTY);
  setPtySize(slave, size);
  // Its only error is EIO, which is how a master says that it has ended.
  const output = new ReadStream(master).on('error', () => {});
  const release = (): void => {
    output.destroy();
    closeSync(slave);
  };

  // A session leader that opens a terminal gets it as its controlling one. No login shell: /etc/profile resets PATH.
  const shell = existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh';
  const argv = [...(onHost ? ['/bin/sh'] : [GUEST_BUSYBOX, 'sh']), '-c', 'exec "$1" -i <>"$0" >&0 2>&0', path, shell];
  const started = await startProcess({ argv, env: { TERM: 'xterm-256color' } }, 'ignore').catch((error: unknown) => {
    release();
    throw error;
  });

  const writeAll = async (bytes: Buffer): Promise<void> => {
    for (let done = 0; done < bytes.length && !output.destroyed; ) {
      try {
        done += writeSync(master, bytes, done);
      } catch (error) {
        if (errnoOf(error) !== 'EAGAIN') return; // The shell has ended, which `exited` reports.
        await sleep(FULL_RETRY_MS);
      }
    }
  };
  let writing = Promise.resolve();

  return {
    output,
    exited: started.exited.then((exit) => {
      while (output.pause().read() !== null);
      emitRest(output, master);
      release();
      return exit;
    }),
    write: (bytes) => (writing = writing.then(() => writeAll(bytes))),
    resize: (next) => {
      if (!output.destroyed) setPtySize(master, next);
    },
    kill: () => signalTree(started.pid, 'SIGKILL'),
  };
}

function emitRest(output: ReadStream, master: number): void {
  try {
    for (let reads = 0; reads < MAX_LAST_READS && !output.destroyed; reads++) {
      const buffer = Buffer.allocUnsafe(4096);
      output.emit('data', buffer.subarray(0, readSync(master, buffer)));
    }
  } catch {
    // EAGAIN or EIO: there is no more.
  }
}
