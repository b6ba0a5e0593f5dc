import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { getSystemErrorName } from 'node:util';
import type * as Koffi from 'koffi';
import type { TerminalSize } from '../src/protocol/guest-services.js';

/** The few system calls that Node lacks. Linux's numbers are the same on x86-64 and Arm. macOS runs only native rigs. */
const linux = process.platform === 'linux';
const F_SETFD = 2;
const FD_CLOEXEC = 1;
const F_DUPFD_CLOEXEC = 1030;
const CLOCK_REALTIME = 0;
const RNDADDENTROPY = 0x40085203;
const RNDRESEEDCRNG = 0x5207;
const TIOCSWINSZ = linux ? 0x5414 : 0x80087467;
const PR_SET_DUMPABLE = 4;
const SOL_IP = 0;
const SO_ORIGINAL_DST = 80;

const koffi: typeof Koffi = createRequire(process.argv[1] ?? '')(`./koffi-${process.platform}-${process.arch}.node`);
const libc = koffi.load(linux ? 'libc.so.6' : 'libSystem.B.dylib');

function bind(prototype: string): (...args: (number | string | Buffer | null)[]) => void {
  const call = libc.func(prototype);
  return (...args) => {
    if (call(...args) >= 0) return;
    const code = getSystemErrorName(-koffi.errno());
    throw Object.assign(new Error(`${code} from ${prototype}`), { code });
  };
}

// Variadic, since macOS on Arm passes such arguments in another way.
const variadicIoctl = bind('int ioctl(int, unsigned long, ...)');
const ioctl = (fd: number, request: number, data: Buffer | null): void => variadicIoctl(fd, request, 'void *', data);
const fcntl = bind('int fcntl(int, int, ...)');
const rawFcntl = libc.func('int fcntl(int, int, ...)');
const pipe = bind('int pipe(void *)');
const read = libc.func('intptr_t read(int, void *, size_t)');
const grantpt = bind('int grantpt(int)');
const unlockpt = bind('int unlockpt(int)');
const ptsname = libc.func('const char *ptsname(int)');
const getsockopt = bind('int getsockopt(int, int, int, void *, void *)');
const clockSetTime = bind('int clock_settime(int, void *)');
const setHostName = bind('int sethostname(void *, size_t)');
const syscall = linux ? bind('long syscall(long, long, long, long)') : undefined;
const syscallWithList = linux ? bind('long syscall(long, long, void *)') : undefined;
/** These numbers do differ. */
const [SETGROUPS, SETRESUID, SETRESGID, PRCTL] = process.arch === 'arm64' ? [159, 147, 149, 167] : [116, 117, 119, 157];

/** Node gives a child sockets, on which `> /dev/stderr` fails. Commands expect real pipes. */
export function makePipe(): { read: number; write: number } {
  const ends = Buffer.alloc(8);
  pipe(ends);
  const read = ends.readInt32LE(0);
  const write = ends.readInt32LE(4);
  for (const fd of [read, write]) fcntl(fd, F_SETFD, 'int', FD_CLOEXEC);
  return { read, write };
}

/**
 * Starts a child with these ids. Node's own options would drop the account's other groups. The C library would change the
 * ids of all threads, while the bare calls change only this one's. Root stays its saved id, which the child's exec drops.
 */
export function withIds<T>({ uid, gid, groups }: { uid: number; gid: number; groups: number[] }, start: () => T): T {
  const setGroups = (ids: number[]): void =>
    syscallWithList?.(SETGROUPS, ids.length, Buffer.from(Uint32Array.of(...ids, 0).buffer));
  try {
    setGroups(groups);
    syscall?.(SETRESGID, gid, gid, 0);
    syscall?.(SETRESUID, uid, uid, 0);
    return start();
  } finally {
    syscall?.(SETRESUID, 0, 0, 0);
    syscall?.(SETRESGID, 0, 0, 0);
    setGroups([]);
    // A change of ids has made the agent's files in /proc the host's.
    syscall?.(PRCTL, PR_SET_DUMPABLE, 1, 0);
  }
}

/** How much a descriptor that does not block had to give. Node's own read would throw, which is slow. */
export function readWaiting(fd: number, into: Buffer): number {
  return Math.max(0, read(fd, into, into.length));
}

export function duplicate(fd: number): number {
  const copy: number = rawFcntl(fd, F_DUPFD_CLOEXEC, 'int', 3);
  if (copy < 0) throw new Error(`${getSystemErrorName(-koffi.errno())} from fcntl`);
  return copy;
}

export function setClock(timeMs: number): void {
  const time = Buffer.alloc(16);
  time.writeBigInt64LE(BigInt(Math.floor(timeMs / 1000)), 0);
  time.writeBigInt64LE(BigInt(Math.floor(timeMs % 1000) * 1_000_000), 8);
  clockSetTime(CLOCK_REALTIME, time);
}

/** Writes what is cached of one file system, on another thread. Linux alone has this. */
export function syncFileSystem(fd: number): Promise<void> {
  return new Promise((resolve) => libc.func('int syncfs(int)').async(fd, () => resolve()));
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
  grantpt(master);
  unlockpt(master);
  return ptsname(master);
}

export function setPtySize(pty: number, { cols, rows }: TerminalSize): void {
  const size = Buffer.alloc(8);
  size.writeUInt16LE(rows, 0);
  size.writeUInt16LE(cols, 2);
  ioctl(pty, TIOCSWINSZ, size);
}

/** Where a connection was going before nftables redirected it. */
export function originalDestination(socket: Socket): { address: string; port: number } {
  const address = Buffer.alloc(16);
  const length = Buffer.alloc(4);
  length.writeUInt32LE(address.length);
  getsockopt((socket as Socket & { _handle: { fd: number } })._handle.fd, SOL_IP, SO_ORIGINAL_DST, address, length);
  return { address: address.subarray(4, 8).join('.'), port: address.readUInt16BE(2) };
}
