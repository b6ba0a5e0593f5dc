import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { RigNetwork, NetworkTenant } from '../../actors/egress/network.js';
import { openForwardsOf } from '../../actors/ports/decide.js';
import type { Target } from '../../protocol/egress.js';
import type { Guest } from '../../plugin/guest.js';
import { LinkError } from '../../protocol/link.js';
import type { PortInfo } from '../../protocol/ports.js';
import type { Author } from '../../protocol/principal.js';
import type { DevDomains } from './dev-domains.js';
import { Forwards, type HostPorts } from './forwards.js';

/** A forward outlasts its program by this much, so that one that restarts keeps its address. */
const LINGER_MS = 5000;
/** A guest that reports faster than this is held back. */
const REPORT_EVERY_MS = 100;

const listening = z.object({
  port: z.int().min(1).max(65_535),
  pid: z.int().nullable(),
  process: z.string().max(200).nullable(),
});
const report = z.object({ ports: z.array(listening).max(256) });

function lanAddress(): string | undefined {
  const addresses = Object.values(networkInterfaces()).flatMap((each = []) => each);
  return addresses.find(({ family, internal }) => family === 'IPv4' && !internal)?.address;
}

/** Follows what listens in one guest, and keeps its automatic forwards in step. */
export class RigPorts {
  readonly forwards: Forwards;
  private readonly domains: DevDomains;
  private readonly fault: (error: unknown) => void;
  private readonly lingering = new Map<number, NodeJS.Timeout>();
  /** Ports whose forward a person ended. They get none again until they have stopped listening. */
  private readonly declined = new Set<number>();
  private guest: Guest | undefined;
  private listening = new Map<number, z.infer<typeof listening>>();

  constructor(
    private readonly tenant: NetworkTenant,
    host: HostPorts,
    fault: (error: unknown) => void,
  ) {
    this.domains = host.domains;
    this.fault = (error) => {
      if (!tenant.ending.aborted && !(error instanceof LinkError)) fault(error);
    };
    this.forwards = new Forwards(tenant, host);
  }

  async attach(guest: Guest): Promise<void> {
    // After a rewind, what listened may be no more.
    await (this.guest ? this.follow(new Map()) : this.forwards.restore());
    this.guest = guest;
    this.watch(guest).catch(this.fault);
  }

  list(): PortInfo[] {
    const all = openForwardsOf(this.tenant.current());
    const ports = [...new Set([...this.listening.keys(), ...all.map(({ guest_port }) => guest_port)])];
    return ports
      .sort((a, b) => a - b)
      .map((guest_port) => {
        const {
          host_port = null,
          kept = false,
          lan_port = null,
          name = null,
        } = all.find((each) => each.guest_port === guest_port) ?? {};
        const { pid = null, process = null } = this.listening.get(guest_port) ?? {};
        return {
          guest_port,
          host_port,
          url: host_port === null ? null : `http://localhost:${host_port}`,
          listening: this.listening.has(guest_port),
          process,
          pid,
          kept,
          lan_port,
          lan_url: lan_port === null ? null : `http://${lanAddress() ?? 'localhost'}:${lan_port}`,
          name,
          name_urls: name === null ? [] : this.domains.urlsOf(name),
        };
      });
  }

  connectorFor({ host, port }: Target): ReturnType<RigNetwork['connectorFor']> {
    const { inlet, all } = this.forwards;
    const scheme = this.domains.schemeOn(port);
    // A browser takes every name under .localhost for localhost itself.
    const named = all.some(({ name }) =>
      host === 'localhost' ? name?.endsWith('.localhost') && !this.listening.has(port) : name === host,
    );
    if (named && scheme) return async (client) => this.domains.accept(scheme, client, inlet);
    return host === 'localhost' ? (client) => inlet.join(client, port) : undefined;
  }

  async release(by: Author, port: number): Promise<void> {
    if (this.listening.has(port)) this.declined.add(port);
    await this.forwards.release(by, port);
  }

  suspend(): Promise<void> {
    this.forgetGuest();
    return this.forwards.restore();
  }

  stop(): Promise<void> {
    this.forgetGuest();
    return this.forwards.stop();
  }

  private forgetGuest(): void {
    for (const timer of this.lingering.values()) clearTimeout(timer);
    this.lingering.clear();
    this.listening = new Map();
    this.guest = undefined;
  }

  private async watch(guest: Guest): Promise<void> {
    using stream = guest.open('port.watch', {}, this.tenant.ending);
    for await (const item of stream) {
      const ports = report.safeParse(item.channel === 'message' && item.value).data?.ports;
      if (!ports || guest !== this.guest) return;
      await this.follow(new Map(ports.map((each) => [each.port, each])));
      await sleep(REPORT_EVERY_MS);
    }
  }

  private async follow(now: RigPorts['listening']): Promise<void> {
    this.tenant.ending.throwIfAborted();
    for (const port of this.declined) if (!now.has(port)) this.declined.delete(port);
    for (const { guest_port: port } of this.forwards.all) {
      if (now.has(port)) {
        clearTimeout(this.lingering.get(port));
        this.lingering.delete(port);
      } else if (!this.lingering.has(port)) {
        this.lingering.set(
          port,
          setTimeout(() => void this.expire(port).catch(this.fault), LINGER_MS),
        );
      }
    }
    // A port is listed only once it has its forward, so that no one reads it as left without.
    await this.offer(now.keys());
    this.listening = now;
  }

  private async expire(port: number): Promise<void> {
    this.lingering.delete(port);
    await this.forwards.withdraw(port);
    await this.offer(this.listening.keys());
  }

  private async offer(ports: Iterable<number>): Promise<void> {
    for (const port of ports) if (!this.declined.has(port)) await this.forwards.offer(port);
  }
}
