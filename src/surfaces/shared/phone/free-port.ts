import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';

/** That port of loopback if it is free just now, or with zero any that is. */
export async function freePort(wanted = 0): Promise<number | undefined> {
  const server = createServer().listen(wanted, '127.0.0.1');
  const [bound] = await Promise.allSettled([once(server, 'listening')]);
  if (bound.status === 'rejected') return undefined;
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Takes a port on every address, so that no other program can have it. It turns each connection away. */
export async function takePort(): Promise<Disposable & { port: number }> {
  const server = createServer((socket) => socket.destroy()).listen(0, '0.0.0.0');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  return { port, [Symbol.dispose]: () => void server.close() };
}
