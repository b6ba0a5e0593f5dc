import { once } from 'node:events';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { duplexOf, splice } from '../src/adapters/link/splice.js';
import { isOwnPort } from './egress.js';
import { forgetEndedProcesses, hasStartedProcesses, untilProcessStarts } from './processes.js';
import type { Services } from './service.js';

/** Linux tells no one when a socket starts to listen. */
const POLL_MS = 700;
const MAX_LISTED = 256;
const LISTENING = /^\s*\d+: ([0-9A-F]+):([0-9A-F]{4}) \S+ 0A(?:\s+\S+){5}\s+(\d+)/gm;

interface Listener {
  /** Where to connect in order to reach it. */
  address: string;
  port: number;
  inode: string;
}

function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined; // The process has ended, or the kernel has no IPv6.
  }
}

/** The kernel writes an address as 32-bit words in the processor's order. */
function addressOf(hex: string): string {
  const bytes = Buffer.from(hex, 'hex').swap32();
  if (!bytes.some(Boolean)) return bytes.length === 4 ? '127.0.0.1' : '::1';
  return bytes.length === 4 ? bytes.join('.') : bytes.toString('hex').replaceAll(/.{4}(?!$)/g, '$&:');
}

function listeners(): Listener[] {
  const tables = ['tcp', 'tcp6'].map((name) => orNothing(() => readFileSync(`/proc/net/${name}`, 'latin1')) ?? '');
  return [...tables.join('').matchAll(LISTENING)]
    .map(([, hex = '', port = '', inode = '']) => ({ address: addressOf(hex), port: Number.parseInt(port, 16), inode }))
    .filter(({ port }) => !isOwnPort(port));
}

/** The first process that holds each socket, by the socket's inode. */
function holders(): Map<string, number> {
  const found = new Map<string, number>();
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name) && Number(name) !== process.pid);
  for (const pid of pids) {
    for (const fd of orNothing(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
      const inode = /^socket:\[(\d+)\]$/.exec(orNothing(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? '')?.[1];
      if (inode && !found.has(inode)) found.set(inode, Number(pid));
    }
  }
  return found;
}

function describe(found: readonly Listener[]): object[] {
  const pids = found.length > 0 ? holders() : undefined;
  const ports = [...new Map(found.map((each) => [each.port, each])).values()].sort((a, b) => a.port - b.port);
  return ports.slice(0, MAX_LISTED).map(({ port, inode }) => {
    const pid = pids?.get(inode) ?? null;
    const words = pid === null ? undefined : orNothing(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'));
    return { port, pid, process: words?.replaceAll('\0', ' ').trim().slice(0, 200) ?? null };
  });
}

/** The address that last worked for a port, since reading the kernel's tables for each connection would be slow. */
const lastAddress = new Map<number, string>();

async function connectTo(port: number): Promise<Socket> {
  const attempt = async (host: string): Promise<Socket> => {
    const socket = connect({ host, port, allowHalfOpen: true, noDelay: true });
    await once(socket, 'connect');
    lastAddress.set(port, host);
    return socket;
  };
  return attempt(lastAddress.get(port) ?? '127.0.0.1').catch((error: unknown) => {
    const listener = listeners().find((each) => each.port === port);
    if (!listener) throw error;
    return attempt(listener.address);
  });
}

export const portServices: Services<'port.watch' | 'port.connect'> = {
  /** Sends the listening ports, and again whenever they change. */
  async 'port.watch'(_request, stream) {
    let last = hasStartedProcesses() ? undefined : '';
    for (; !stream.closed.aborted; await sleep(POLL_MS)) {
      if (hasStartedProcesses()) forgetEndedProcesses();
      const found = hasStartedProcesses() ? listeners() : [];
      const gist = found.map(({ inode }) => inode).join();
      if (gist !== last) await stream.sendMessage({ ports: describe(found) });
      last = gist;
      await untilProcessStarts(stream.closed);
    }
  },

  async 'port.connect'({ port }, stream) {
    // Otherwise a forward would lead back out to a port of the host.
    if (isOwnPort(port)) throw new Error('Nothing listens on that port.');
    const socket = (await connectTo(port)).on('error', () => {});
    // If this fails the stream is closed, and the socket follows it.
    stream.sendMessage({}).catch(() => {});
    const duplex = duplexOf(stream);
    splice(socket, duplex);
    await new Promise((resolve) => duplex.once('close', resolve));
  },
};
