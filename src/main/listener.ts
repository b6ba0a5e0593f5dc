import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { errnoOf, messageOf, RigyardError } from '../protocol/errors.js';

export interface Address {
  host: string;
  port: number;
}

function urlOf({ address, family, port }: AddressInfo): string {
  const local = { '0.0.0.0': '127.0.0.1', '::': '::1' }[address] ?? address;
  return `http://${family === 'IPv6' ? `[${local}]` : local}:${port}`;
}

/** The server's socket. It reads nothing, and holds connections while no one takes them. */
export class Listener implements Disposable {
  url = '';
  private readonly server = createServer({ pauseOnConnect: true }, (socket) =>
    this.arrived(socket.on('error', () => {})),
  );
  private readonly waiting: Socket[] = [];
  private taker: ((socket: Socket) => void) | undefined;

  async listen({ host, port }: Address): Promise<this> {
    await once(this.server.listen({ host, port }), 'listening').catch((error: unknown) => {
      const why =
        errnoOf(error) === 'EADDRINUSE' ? 'another program has it. Choose another with --port' : messageOf(error);
      throw new RigyardError('unavailable', `Cannot listen on ${host} port ${port}: ${why}.`);
    });
    // Out of descriptors, it goes on with the next connection.
    this.server.on('error', () => {});
    this.url = urlOf(this.server.address() as AddressInfo);
    return this;
  }

  passTo(taker: Listener['taker']): void {
    this.taker = taker;
    for (const socket of this.waiting.splice(0)) this.arrived(socket);
  }

  [Symbol.dispose](): void {
    this.server.close();
    for (const socket of this.waiting.splice(0)) socket.destroy();
  }

  private arrived(socket: Socket): void {
    if (this.taker) this.taker(socket);
    else this.waiting.push(socket);
  }
}
