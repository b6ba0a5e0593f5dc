import pLimit from 'p-limit';
import type { z } from 'zod';
import type { NetworkTenant } from '../../actors/egress/network.js';
import { openForwardsOf } from '../../actors/ports/decide.js';
import { forwardOf } from '../../actors/ports/evolve.js';
import { errnoOf, RigyardError } from '../../protocol/errors.js';
import type { Forward } from '../../protocol/ports.js';
import { type Author, SYSTEM } from '../../protocol/principal.js';
import type { forwardRequest } from '../../protocol/requests.js';
import { reset } from '../link/splice.js';
import type { DevDomains } from './dev-domains.js';
import type { HostServices } from './host-services.js';
import { Inlet } from './inlet.js';
import { Listener } from './listener.js';

export interface HostPorts {
  domains: DevDomains;
  /** No guest gets it, even while it is free: a page could leave a service worker in the console's origin. */
  consolePort: number;
  services: HostServices;
}

/** What one forward holds on the host. */
interface Held {
  local?: Listener;
  lan?: Listener;
  name?: string;
}

/** One rig's ports on the host. A port is bound first and recorded second, since only binding tells which it is. */
export class Forwards {
  private readonly inTurn = pLimit(1);
  private readonly held = new Map<number, Held>();
  private readonly domains: DevDomains;
  private readonly consolePort: number;
  private readonly services: HostServices;
  readonly inlet: Inlet;

  constructor(
    private readonly tenant: NetworkTenant,
    { domains, consolePort, services }: HostPorts,
  ) {
    this.services = services;
    this.consolePort = consolePort;
    this.domains = domains;
    this.inlet = new Inlet(tenant);
  }

  get all(): readonly Forward[] {
    return this.tenant.current().forwards;
  }

  /** Holds the ports that the rig's state calls for, under the numbers that they had where those are still free. */
  restore(): Promise<void> {
    return this.inTurn(async () => {
      const open = openForwardsOf(this.tenant.current());
      for (const port of this.held.keys())
        if (!open.some(({ guest_port }) => guest_port === port)) await this.free(port);
      for (const { guest_port, host_port, kept, lan_port, name } of open) {
        if (this.held.get(guest_port)?.local) continue;
        await this.bind(SYSTEM, guest_port, kept ? [host_port, 0] : await this.choicesFor(host_port), kept);
        if (lan_port !== null) await this.share(SYSTEM, guest_port, [lan_port, 0]);
        await this.rename(SYSTEM, guest_port, name).catch((error: unknown) => {
          if (errnoOf(error) !== 'port_taken') throw error;
          return this.tenant.send({ type: 'NamePort', by: SYSTEM, guest_port, name: null });
        });
      }
    });
  }

  /** Forwards a port that has begun to listen, if there is room. */
  offer(port: number): Promise<void> {
    return this.inTurn(async () => {
      if (this.tenant.getsAutomaticForward(port)) await this.bind(SYSTEM, port, await this.choicesFor(port), false);
    });
  }

  /** Ends the forward of a port that no longer listens, unless a person added it. */
  withdraw(port: number): Promise<void> {
    return this.inTurn(async () => (this.find(port)?.kept === false ? this.drop(SYSTEM, port) : undefined));
  }

  keep(by: Author, port: number, { host_port, shared, name }: z.output<typeof forwardRequest>): Promise<void> {
    return this.inTurn(async () => {
      const before = this.find(port);
      await this.bind(by, port, host_port ? [host_port] : before ? [before.host_port] : [port, 0], true);
      if (name !== undefined) await this.rename(by, port, name);
      if (shared === true && !this.held.get(port)?.lan) await this.share(by, port, [0]);
      if (shared === false) await this.unshare(by, port);
    });
  }

  release(by: Author, port: number): Promise<void> {
    return this.inTurn(() => this.drop(by, port));
  }

  stop(): Promise<void> {
    return this.inTurn(async () => {
      for (const port of this.held.keys()) await this.free(port);
    });
  }

  private async choicesFor(port: number): Promise<number[]> {
    return (await this.services.allows(port)) ? [port, 0] : [0];
  }

  private find(port: number): Forward | undefined {
    return forwardOf(this.tenant.current(), port);
  }

  private holding(port: number): Held {
    this.tenant.ending.throwIfAborted();
    const held = this.held.get(port) ?? {};
    this.held.set(port, held);
    return held;
  }

  private async listen(reach: 'loopback' | 'lan', port: number, choices: number[]): Promise<Listener> {
    const listener = await Listener.open(
      reach,
      choices.filter((choice) => choice === 0 || choice !== this.consolePort),
      (socket) => void this.inlet.join(socket, port).catch(() => reset(socket)),
    );
    if (listener) return listener;
    throw new RigyardError('port_taken', `host_port: ${choices[0]} is in use on the host, or needs root.`);
  }

  private async bind(by: Author, guest_port: number, choices: number[], kept: boolean): Promise<void> {
    const held = this.holding(guest_port);
    if (!held.local || held.local.port !== choices[0]) {
      const listener = await this.listen('loopback', guest_port, choices);
      held.local?.close();
      held.local = listener;
    }
    await this.tenant.send({ type: 'ForwardPort', by, guest_port, host_port: held.local.port, kept });
  }

  private async share(by: Author, guest_port: number, choices: number[]): Promise<void> {
    const held = this.holding(guest_port);
    const lan = await this.listen('lan', guest_port, choices);
    try {
      await this.tenant.send({ type: 'SharePort', by, guest_port, lan_port: lan.port });
      held.lan = lan;
    } finally {
      // Nothing stays open to the LAN off the record.
      if (held.lan !== lan) lan.close();
    }
  }

  private async unshare(by: Author, guest_port: number): Promise<void> {
    const held = this.holding(guest_port);
    held.lan?.close();
    held.lan = undefined;
    await this.tenant.send({ type: 'SharePort', by, guest_port, lan_port: null });
  }

  private async rename(by: Author, guest_port: number, name: string | null): Promise<void> {
    const held = this.holding(guest_port);
    if ((held.name ?? null) === name) return;
    if (name !== null) await this.domains.claim(name, { inlet: this.inlet, port: guest_port });
    if (held.name) await this.domains.release(held.name);
    held.name = name ?? undefined;
    await this.tenant.send({ type: 'NamePort', by, guest_port, name });
  }

  private async drop(by: Author, guest_port: number): Promise<void> {
    await this.free(guest_port);
    await this.tenant.send({ type: 'ReleasePort', by, guest_port });
  }

  private async free(port: number): Promise<void> {
    const { local, lan, name } = this.held.get(port) ?? {};
    this.held.delete(port);
    local?.close();
    lan?.close();
    if (name) await this.domains.release(name);
  }
}
