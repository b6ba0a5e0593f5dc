import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { errnoOf } from '../../protocol/errors.js';
import { reset } from '../link/splice.js';

const RANDOM_TRIES = 5;
const NO_IPV6 = ['EADDRNOTAVAIL', 'EAFNOSUPPORT'];

/** The listeners of this process, and the sets that are told of each port that one takes. */
const open = new Set<Listener>();
const notes = new Set<Set<number>>();

/** A port of the host. Closing it cuts its connections too. */
export class Listener {
  port = 0;
  private readonly servers: Server[] = [];
  private readonly sockets = new Set<Socket>();

  /** On the first of those ports that is free, where 0 stands for any. Undefined if none is. */
  static async open(
    reach: 'loopback' | 'lan',
    ports: readonly number[],
    accept: (socket: Socket) => void,
  ): Promise<Listener | undefined> {
    for (const port of ports.flatMap((each) => (each === 0 ? Array<number>(RANDOM_TRIES).fill(0) : [each]))) {
      const listener = new Listener();
      try {
        await listener.bind(reach === 'lan' ? '0.0.0.0' : '127.0.0.1', port, accept);
        // "localhost" may mean either, so a port that is taken on one of them is not free.
        if (reach === 'loopback') {
          await listener.bind('::1', listener.port, accept).catch((error: unknown) => {
            if (!NO_IPV6.includes(errnoOf(error) ?? '')) throw error;
          });
        }
        return listener;
      } catch (error) {
        listener.close();
        if (!['EADDRINUSE', 'EACCES'].includes(errnoOf(error) ?? '')) throw error;
      }
    }
    return undefined;
  }

  /** Gathers each port that a listener has at any moment, until it is disposed. */
  static noteOwnPorts(): Disposable & { ports: ReadonlySet<number> } {
    const ports = new Set(Array.from(open, ({ port }) => port));
    notes.add(ports);
    return { ports, [Symbol.dispose]: () => void notes.delete(ports) };
  }

  close(): void {
    open.delete(this);
    for (const server of this.servers) server.close();
    for (const socket of this.sockets) reset(socket);
  }

  private async bind(host: string, port: number, accept: (socket: Socket) => void): Promise<void> {
    const server = createServer({ allowHalfOpen: true, noDelay: true, pauseOnConnect: true }, (socket) => {
      this.sockets.add(socket);
      // Every error is followed by 'close'.
      accept(socket.on('error', () => {}).once('close', () => this.sockets.delete(socket)));
    });
    await once(server.listen({ host, port }), 'listening');
    // A connection that could not be accepted is its client's loss only.
    this.servers.push(server.on('error', () => {}));
    this.port = (server.address() as AddressInfo).port;
    open.add(this);
    for (const ports of notes) ports.add(this.port);
  }
}
