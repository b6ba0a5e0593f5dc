import { createRequire } from 'node:module';
import { getSystemErrorName } from 'node:util';
import type * as Koffi from 'koffi';
import type { TerminalSize } from '../src/protocol/guest-services.js';

/** The few system calls that Node lacks. These numbers are the same on x86-64 and Arm. */
const O_CLOEXEC = 0o2000000;
const CLOCK_REALTIME = 0;
const RNDADDENTROPY = 0x40085203;
const RNDRESEEDCRNG = 0x5207;
const TIOCSPTLCK = 0x40045431;
const TIOCGPTN = 0x80045430;
const TIOCSWINSZ = 0x5414;

const koffi: typeof Koffi = createRequire('/.rigyard/agent/')(`./koffi-${process.arch}.node`);
const libc = koffi.load('libc.so.6');

function bind(prototype: string): (...args: (number | Buffer | null)[]) => void {
  const call = libc.func(prototype);
  return (...args) => {
    if (call(...args) >= 0) return;
    const code = getSystemErrorName(-koffi.errno());
    throw Object.assign(new Error(`${code} from ${prototype}`), { code });
  };
}

const ioctl = bind('int ioctl(int, unsigned long, void *)');
const pipe2 = bind('int pipe2(void *, int)');
const clockSetTime = bind('int clock_settime(int, void *)');
const setHostName = bind('int sethostname(void *, size_t)');

/** Node gives a child sockets, on which `> /dev/stderr` fails. Commands expect real pipes. */
export function makePipe(): { read: number; write: number } {
  const ends = Buffer.alloc(8);
  pipe2(ends, O_CLOEXEC);
  return { read: ends.readInt32LE(0), write: ends.readInt32LE(4) };
}

export function setClock(timeMs: number): void {
  const time = Buffer.alloc(16);
  time.writeBigInt64LE(BigInt(Math.floor(timeMs / 1000)), 0);
  time.writeBigInt64LE(BigInt(Math.floor(timeMs % 1000) * 1_000_000), 8);
  clockSetTime(CLOCK_REALTIME, time);
}

export function setHostname(name: string): void {
  setHostName(Buffer.from(name), Buffer.byteLength(name));
}

/** Credits the entropy and reseeds at once, given the descriptor of `/dev/urandom`. */
export function reseed(fd: number, entropy: Buffer): void {
  const header = Buffer.alloc(8);
  header.writeInt32LE(entropy.length * 8, 0);
  header.writeInt32LE(entropy.length, 4);
  ioctl(fd, RNDADDENTROPY, Buffer.concat([header, entropy]));
  ioctl(fd, RNDRESEEDCRNG, null);
}

/** Unlocks the other side of a freshly opened `/dev/ptmx`, and gives its path. */
export function unlockPty(master: number): string {
  const number = Buffer.alloc(4);
  ioctl(master, TIOCSPTLCK, number);
  ioctl(master, TIOCGPTN, number);
  return `/dev/pts/${number.readUInt32LE()}`;
}

export function setPtySize(master: number, { cols, rows }: TerminalSize): void {
  const size = Buffer.alloc(8);
  size.writeUInt16LE(rows, 0);
  size.writeUInt16LE(cols, 2);
  ioctl(master, TIOCSWINSZ, size);
}
