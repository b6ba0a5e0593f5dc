import type { Duplex } from 'node:stream';
import type { NetworkTenant } from '../../actors/egress/network.js';
import { LIMITS } from '../../protocol/limits.js';
import { duplexOf, splice } from '../link/splice.js';

/** Makes connections into one rig. Each counts as use, and wakes it. */
export class Inlet {
  private open = 0;

  constructor(private readonly tenant: NetworkTenant) {}

  /** Rejects if nothing listens there. */
  async connect(port: number): Promise<Duplex> {
    const { ending } = this.tenant;
    const guest = await this.tenant.wake();
    if (this.open >= LIMITS.inboundConnections) throw new Error('The rig has as many connections as it can.');
    this.tenant.count({ type: 'PortVisited', data: { guest_port: port, count: 1 } });
    const stream = guest.open('port.connect', { port }, ending);
    this.open++;
    stream.closed.addEventListener('abort', () => {
      this.open--;
      stream[Symbol.dispose]();
    });
    await stream.readMessage().catch((error: unknown) => {
      stream.close();
      throw error;
    });
    return duplexOf(stream);
  }

  /** A browser keeps its connections open, so what it sends on one must wake the rig too. */
  nudge(): void {
    // If the rig cannot wake, it is ending, and its connections with it.
    if (this.tenant.current().state === 'parked') this.tenant.wake().catch(() => {});
  }

  /** Rejects, and leaves the client as it is, if nothing listens there. */
  async join(client: Duplex, port: number): Promise<void> {
    const inside = await this.connect(port);
    splice(
      client.on('data', () => this.nudge()),
      inside,
    );
  }
}
