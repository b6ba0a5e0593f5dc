import { closeSync, constants, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as Koffi from 'koffi';
import { bytesOfName, joinPath, nameOf } from '../../src/protocol/file-state.js';

const IN_MODIFY = 0x2;
const IN_ATTRIB = 0x4;
const IN_CLOSE_WRITE = 0x8;
const IN_MOVE = 0xc0;
const IN_CREATE = 0x100;
const IN_DELETE = 0x200;
const IN_UNMOUNT = 0x2000;
const IN_Q_OVERFLOW = 0x4000;
const IN_IGNORED = 0x8000;
const IN_ONLYDIR = 0x1000000;
const EVENTS = IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVE | IN_CREATE | IN_DELETE | IN_ONLYDIR;
const IN_CLOEXEC = 0o2000000;
const HEADER_BYTES = 16;
/** In a jail the watches are the host's, whose own programs need some. */
const MAX_WATCHES = 50_000;

type Call = (...args: (number | Buffer)[]) => number;

function bindInotify(): Record<'init' | 'add' | 'read', Call> {
  const koffi: typeof Koffi = createRequire(process.argv[1] ?? '')(`./koffi-linux-${process.arch}.node`);
  const libc = koffi.load('libc.so.6');
  return {
    init: libc.func('int inotify_init1(int)'),
    add: libc.func('int inotify_add_watch(int, void *, uint32_t)'),
    read: libc.func('intptr_t read(int, void *, size_t)'),
  };
}

const inotify = process.platform === 'linux' ? bindInotify() : undefined;

/**
 * Tells which paths may have changed, so that a look at the project costs what the change does. The kernel queues the
 * events until they are asked for. Node's own watcher would not do: it drops the news that the queue has overflowed.
 */
export class Watcher implements Disposable {
  private readonly folders = new Map<number, string>();
  private readonly events = Buffer.allocUnsafe(64 * 1024);
  private fd: number | undefined;
  private hasMissed = false;

  /** `folder` is where it is, and `name` what its paths start with in `changes`. */
  add(folder: string, name: string): void {
    this.fd ??= inotify?.init(constants.O_NONBLOCK | IN_CLOEXEC) ?? -1;
    const hasRoom = this.fd >= 0 && this.folders.size < MAX_WATCHES;
    const watch = (hasRoom ? inotify?.add(this.fd, bytesOfName(`${folder}\0`), EVENTS) : undefined) ?? -1;
    if (watch < 0) this.hasMissed = true;
    else this.folders.set(watch, name);
  }

  /** Since it was last asked. Undefined if it cannot tell, and then each folder has to be added again. */
  changes(): Set<string> | undefined {
    const { fd, events } = this;
    const paths = new Set<string>();
    for (let size: number; fd !== undefined && (size = inotify?.read(fd, events, events.length) ?? 0) > 0; ) {
      for (let at = 0; at < size; at += HEADER_BYTES + events.readUInt32LE(at + 12)) {
        const watch = events.readInt32LE(at);
        const mask = events.readUInt32LE(at + 4);
        const length = events.readUInt32LE(at + 12);
        const padded = events.subarray(at + HEADER_BYTES, at + HEADER_BYTES + length);
        const folder = this.folders.get(watch);
        if (mask & (IN_Q_OVERFLOW | IN_UNMOUNT)) this.hasMissed = true;
        else if (folder !== undefined) paths.add(joinPath(folder, nameOf(padded.subarray(0, padded.indexOf(0)))));
        if (mask & IN_IGNORED) this.folders.delete(watch);
      }
    }
    const { hasMissed } = this;
    this.hasMissed = false;
    return hasMissed ? undefined : paths;
  }

  [Symbol.dispose](): void {
    if (this.fd !== undefined && this.fd >= 0) closeSync(this.fd);
  }
}

/** The files below a folder that a running command writes through memory, which gives no event until it ends. */
export function mappedForWriting(folder: string, firstProcess: number): string[] {
  const read = (path: string): string => {
    try {
      return readFileSync(path, 'utf8');
    } catch {
      return ''; // It has ended.
    }
  };
  const childrenOf = (pid: string): string[] => {
    try {
      const threads = pid === String(process.pid) ? [pid] : readdirSync(`/proc/${pid}/task`);
      return threads.flatMap((thread) => read(`/proc/${pid}/task/${thread}/children`).split(' ').filter(Boolean));
    } catch {
      return [];
    }
  };
  const pids = inotify ? childrenOf(String(firstProcess)) : [];
  for (const pid of pids) pids.push(...childrenOf(pid));
  return pids
    .flatMap((pid) =>
      pid === String(process.pid) ? [] : [...read(`/proc/${pid}/maps`).matchAll(/ rw.s [^/\n]*(.*)/g)],
    )
    .flatMap(([, path = '']) => (path.startsWith(`${folder}/`) ? [path.slice(folder.length + 1)] : []));
}
