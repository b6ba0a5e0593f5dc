import { execFileSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { createServer, type Server, type Socket } from 'node:net';
import { duplexOf, reset, splice } from '../src/adapters/link/splice.js';
import type { Target } from '../src/protocol/egress.js';
import type { Link } from '../src/protocol/link.js';
import { Names, OWN_ADDRESS } from './names.js';
import { originalDestination } from './syscalls.js';

/** `network.nft` redirects every outbound connection here. It lies above the ports that the kernel hands out. */
const REDIRECT_PORT = 61_999;
const TOOLS = '/.rigyard/rt';
const SOCKET_OPTIONS = { allowHalfOpen: true, noDelay: true, pauseOnConnect: true };

const names = new Names();
const hostListeners = new Map<string, { server: Server; port: number }>();
let currentLink = (): Link | undefined => undefined;

function tunnel(socket: Socket, targetOf: () => Target): void {
  try {
    const stream = currentLink()?.open('connect', targetOf());
    if (!stream) throw new Error('No server is connected.');
    splice(socket, duplexOf(stream));
  } catch {
    reset(socket.on('error', () => {}));
  }
}

function dialledBy(socket: Socket): Target {
  const { address, port } = originalDestination(socket);
  return { host: address === '127.0.0.1' ? 'localhost' : (names.nameAt(address) ?? address), port };
}

/** Answers DNS, and turns each outbound connection into a stream that names its host and port. */
export function startEgress(link: () => Link | undefined): void {
  currentLink = link;
  const resolver = createSocket('udp4', (query, { address, port }) => {
    const reply = names.answer(query);
    if (reply) resolver.send(reply, port, address);
  });
  resolver.on('error', (error) => console.error(error)).bind(53, OWN_ADDRESS);
  // A container cannot reach the loopback, so `containers.nft` sends its connections to the other address.
  for (const host of ['127.0.0.1', OWN_ADDRESS])
    createServer(SOCKET_OPTIONS, (socket) => tunnel(socket, () => dialledBy(socket)))
      .on('error', (error) => console.error(error))
      .listen({ host, port: REDIRECT_PORT, backlog: 4096 });
}

/** Listens on the guest's loopback for those ports of the host's, and for no others. */
export function offerHostPorts(targets: readonly Target[]): void {
  const wanted = new Map<string, { host: string; target: Target }>(
    targets.flatMap((target) =>
      (target.host === 'localhost' ? ['127.0.0.1', '::1'] : [target.host]).map(
        (host) => [`${host} ${target.port}`, { host, target }] as const,
      ),
    ),
  );
  for (const [key, { server }] of hostListeners) {
    if (wanted.has(key)) continue;
    server.close();
    hostListeners.delete(key);
  }
  for (const [key, { host, target }] of wanted) {
    if (hostListeners.has(key)) continue;
    const server = createServer(SOCKET_OPTIONS, (socket) => tunnel(socket, () => target));
    // A program in the guest has the port already, and keeps it.
    server.on('error', () => hostListeners.delete(key)).listen({ host, port: target.port, backlog: 4096 });
    hostListeners.set(key, { server, port: target.port });
  }
}

/** Whether the agent itself listens on that port. */
export function isOwnPort(port: number): boolean {
  return port === REDIRECT_PORT || [...hostListeners.values()].some((listener) => listener.port === port);
}

/** For a guest that serves nothing itself, and whose `localhost` is another rig. */
export function redirectLoopback(): void {
  if (process.argv[3] !== 'redirects') return;
  const nft = ['--inhibit-cache', '--library-path', `${TOOLS}/lib`, `${TOOLS}/bin/nft`];
  execFileSync(`${TOOLS}/lib/loader`, [...nft, '-f', '/.rigyard/agent/loopback.nft']);
}
