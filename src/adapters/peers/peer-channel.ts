import { once } from 'node:events';
import type { ClientRequest, IncomingMessage, RequestOptions, Server } from 'node:http';
import type { Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import type { HostLease } from '../../actors/cluster/host-lease.js';
import { type Peers, HostUnreachable } from '../../actors/cluster/peers.js';
import type { ClusterHost } from '../../actors/cluster/roster.js';
import { messageOf, type Problem, RigyardError } from '../../protocol/errors.js';
import { PeerLink } from './peer-link.js';
import { acceptTunnels, openTunnel } from './tunnel.js';

/** HTTP between the servers of one store, which only a holder of their secret key can speak. */
export class PeerChannel implements Peers {
  private readonly links = new Map<string, PeerLink>();
  private readonly accepted = new WeakSet<Socket>();
  /** For each host, why the last connection to it failed. */
  private readonly troubles = new Map<string, string>();

  constructor(
    private readonly lease: HostLease,
    private readonly secretKey: Buffer,
    private readonly warn: (message: string) => void,
  ) {
    lease.onHeartbeat((beat) => {
      for (const [id, link] of this.links) {
        if (!beat || beat.members.some((each) => each.id === id && each.state === 'up')) continue;
        link.cut('it is down');
        this.links.delete(id);
      }
    });
  }

  /** The other servers' connections become that server's own. */
  serve(server: Server): void {
    if (!this.lease.isShared) return;
    acceptTunnels(server, this.secretKey, this.lease.id, (socket) => {
      this.accepted.add(socket);
      server.emit('connection', socket);
    });
  }

  isPeer(socket: Socket): boolean {
    return this.accepted.has(socket);
  }

  /** Undefined if that host cannot be reached. Nothing has been sent when this resolves. */
  async reach(
    host: string,
    options: RequestOptions,
  ): Promise<{ outgoing: ClientRequest; broken(error: unknown): Error } | undefined> {
    const link = await this.linkTo(host);
    const outgoing = await link.request(options).catch(() => undefined);
    return outgoing && { outgoing, broken: (error) => new HostUnreachable(link.host.name, messageOf(error), true) };
  }

  async call(host: string, name: string, given: unknown, signal?: AbortSignal): Promise<unknown> {
    const link = await this.linkTo(host);
    const outgoing = await link.request({
      method: 'POST',
      path: `/peer/${name}`,
      headers: { host: 'localhost' },
      signal,
    });
    let status: number | undefined;
    const answer = await once(outgoing.end(JSON.stringify(given)), 'response')
      .then(([reply]: IncomingMessage[]) => {
        status = reply?.statusCode;
        return reply && json(reply);
      })
      .catch((error: unknown) => Promise.reject(new HostUnreachable(link.host.name, messageOf(error), true)));
    if (status === 200) return answer;
    const { code, detail } = answer as Problem;
    throw new RigyardError(code, detail);
  }

  stop(): void {
    for (const link of this.links.values()) link.cut('this server is stopping');
  }

  private async linkTo(id: string): Promise<PeerLink> {
    const host = this.links.get(id)?.host ?? (await this.lease.find(id));
    if (!host) throw new HostUnreachable(id, 'it has left', false);
    const link = this.links.get(id) ?? new PeerLink(host, () => this.connect(host));
    this.links.set(id, link);
    return link;
  }

  private async connect(known: ClusterHost): Promise<Socket> {
    // It may have started again since the last beat, at another address.
    const host = (await this.lease.refresh()).find(({ id }) => id === known.id) ?? known;
    try {
      const socket = await openTunnel(host, this.secretKey, known.leaseMs);
      this.troubles.delete(host.id);
      return socket;
    } catch (error) {
      const trouble = `The host ${host.name} cannot be reached at ${host.address} (${messageOf(error)}). If it runs, check its [server] peer_address.`;
      if (this.troubles.get(host.id) !== trouble) this.warn(trouble);
      this.troubles.set(host.id, trouble);
      throw error;
    }
  }
}
