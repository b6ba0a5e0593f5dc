import { once } from 'node:events';
import { Agent, type ClientRequest, request, type RequestOptions } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { HostUnreachable } from '../../actors/cluster/peers.js';
import type { ClusterHost } from '../../actors/cluster/roster.js';
import { messageOf } from '../../protocol/errors.js';

/** Less than the other side keeps an idle connection. */
const IDLE_MS = 30_000;

/** The connections to one other host. */
export class PeerLink extends Agent {
  private readonly all = new Set<Socket>();
  private busy = 0;
  private pings: NodeJS.Timeout | undefined;

  constructor(
    readonly host: ClusterHost,
    private readonly open: () => Promise<Socket>,
  ) {
    super({ keepAlive: true, timeout: IDLE_MS, maxFreeSockets: 16 });
  }

  override createConnection(_options: unknown, done?: (error: Error | null, socket: Duplex) => void): undefined {
    this.open().then(
      (socket) => {
        this.all.add(socket.on('error', () => {}).once('close', () => this.all.delete(socket)));
        done?.(null, socket);
      },
      (error: Error) => done?.(error, undefined as never),
    );
  }

  /** Resolves once it has a connection, and before anything is sent. */
  async request(options: RequestOptions): Promise<ClientRequest> {
    // Whoever waits for its reply hears of a later error.
    const outgoing = request({ ...options, agent: this, setHost: false }).on('error', () => {});
    await once(outgoing, 'socket').catch((error: unknown) => {
      throw new HostUnreachable(this.host.name, messageOf(error), false);
    });
    let closing: NodeJS.EventEmitter = outgoing;
    const ended = (emitter: NodeJS.EventEmitter): unknown =>
      emitter.once('close', () => closing === emitter && this.count(-1));
    ended(outgoing.once('upgrade', (_reply, socket) => ended((closing = socket))));
    this.count(1);
    return outgoing;
  }

  cut(why: string): void {
    for (const socket of this.all) socket.destroy(new Error(why));
  }

  /** An action may rightly be silent for hours, so a link that is cut is found by asking beside it. */
  private count(change: number): void {
    this.busy += change;
    const { leaseMs } = this.host;
    this.pings ??= setInterval(() => {
      if (this.busy === 0) {
        clearInterval(this.pings);
        this.pings = undefined;
        return;
      }
      const ping = request({ path: '/healthz', agent: this }, (reply) => {
        clearTimeout(late);
        reply.resume();
      });
      const late = setTimeout(() => this.cut('it does not answer'), leaseMs).unref();
      ping.on('error', (error: NodeJS.ErrnoException) => error.code === 'ECONNRESET' && clearTimeout(late)).end();
    }, leaseMs / 3).unref();
  }
}
