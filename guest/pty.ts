import { closeSync, constants, existsSync, fchownSync, openSync, readSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ReadStream } from 'node:tty';
import { errnoOf } from '../src/protocol/errors.js';
import { type Command, GUEST_BUSYBOX, type TerminalSize } from '../src/protocol/guest-services.js';
import { onHost } from './identity.js';
import { type Exit, signalTree, startProcess } from './processes.js';
import { accountFor } from './session.js';
import { setPtySize, unlockPty } from './syscalls.js';

const TAKE_TERMINAL = 'exec <>"$0" >&0 2>&0';
const ON_HOST = ['/bin/sh', '-c', `${TAKE_TERMINAL}; exec "$@"`];
/** Busybox's shell would take its own `ls` or `vi` for the image's, so the program is looked up first. */
const FIND_PROGRAM = 'program=$(which -- "$1") || { echo "$1: command not found"; exit 127; }; shift';
const IN_GUEST = [GUEST_BUSYBOX, 'sh', '-c', `${TAKE_TERMINAL}; ${FIND_PROGRAM}; exec "$program" "$@"`];
const FULL_RETRY_MS = 10;
/** More than the kernel buffers for a terminal. */
const MAX_LAST_READS = 64;

/** A shell or a command on a pseudo-terminal. */
export interface Pty {
  output: ReadStream;
  /** Resolves after the last output. */
  exited: Promise<Exit>;
  write(bytes: Buffer): Promise<void>;
  resize(size: TerminalSize): void;
  kill(): void;
}

const usualShell = (): string[] => [existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh', '-i'];

export async function startPty(size: TerminalSize, command: Partial<Command>): Promise<Pty> {
  const account = accountFor(command.user);
  const master = openSync('/dev/ptmx', constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK);
  const path = unlockPty(master);
  // Held until the shell ends: with no one on that side, reading the master fails.
  const slave = openSync(path, constants.O_RDWR | constants.O_NOCTTY);
  setPtySize(slave, size);
  if (account) fchownSync(slave, account.uid, -1);
  // Its only error is EIO, which is how a master says that it has ended.
  const output = new ReadStream(master).on('error', () => {});
  const release = (): void => {
    output.destroy();
    closeSync(slave);
  };

  // A session leader that opens a terminal gets it as its controlling one.
  const argv = [...(onHost ? ON_HOST : IN_GUEST), path, ...(command.argv ?? usualShell())];
  const env = { TERM: 'xterm-256color', ...command.env };
  const started = await startProcess({ ...command, argv, env }, 'ignore').catch((error: unknown) => {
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
