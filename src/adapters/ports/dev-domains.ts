import type { Duplex } from 'node:stream';
import { type SecureContext, TLSSocket } from 'node:tls';
import pLimit from 'p-limit';
import { hostName } from '../../protocol/egress-rules.js';
import { RigyardError } from '../../protocol/errors.js';
import { reset } from '../link/splice.js';
import type { Authority } from '../relay/authority.js';
import { type Headers, type Reply, type Request, StaleConnection, textReply, valuesOf } from '../relay/exchange.js';
import { serveHttp } from '../relay/serve-http.js';
import { Upstream } from '../relay/upstream.js';
import type { Inlet } from './inlet.js';
import { Listener } from './listener.js';

interface Site {
  inlet: Inlet;
  port: number;
}

type Scheme = 'http' | 'https';

const USUAL_PORTS = { http: 80, https: 443 };
/** The ports to try for each scheme, in order. */
export type DomainPorts = Record<Scheme, number[]>;

/** Replaces the origin that starts those headers. */
function moved(headers: Headers, names: readonly string[], from: string, to: string): Headers {
  return headers.map(([name, value]) => {
    const starts = names.includes(name.toLowerCase()) && (value === from || value.startsWith(`${from}/`));
    return [name, starts ? to + value.slice(from.length) : value];
  });
}

/**
 * Dev servers refuse a Host that they do not know, and apps compare it with Origin. So to the app each request seems to
 * have come to `localhost`. Another site's Origin stays as it is, and is still refused.
 */
async function asLocalhost(request: Request, outer: string, { port }: Site, upstream: Upstream): Promise<Reply> {
  const inner = `http://localhost:${port}`;
  const headers: Headers = moved(request.headers, ['origin', 'referer'], outer, inner).map(([name, value]) => [
    name,
    name.toLowerCase() === 'host' ? `localhost:${port}` : value,
  ]);
  const reply = await upstream.send({ ...request, headers });
  return { ...reply, headers: moved(reply.headers, ['location', 'access-control-allow-origin'], inner, outer) };
}

/** Serves the named ports of all rigs, on the host's loopback. It listens only while a port has a name. */
export class DevDomains {
  private readonly inTurn = pLimit(1);
  private readonly sites = new Map<string, Site & { clients: Set<Duplex> }>();
  private readonly listeners = new Map<Scheme, Listener>();

  constructor(
    private readonly authority: Authority,
    private readonly ports: DomainPorts,
  ) {}

  claim(name: string, site: Site): Promise<void> {
    return this.inTurn(async () => {
      if (this.sites.has(name)) throw new RigyardError('port_taken', `name: another port is called ${name}.`);
      for (const scheme of ['https', 'http'] as const) {
        const listener =
          this.listeners.get(scheme) ??
          (await Listener.open('loopback', this.ports[scheme], (socket) => this.accept(scheme, socket)));
        if (listener) this.listeners.set(scheme, listener);
        else {
          this.closeIfUnused();
          throw new RigyardError('port_taken', `name: the port of [ports] ${scheme}_port is not free on the host.`);
        }
      }
      this.sites.set(name, { ...site, clients: new Set() });
    });
  }

  release(name: string): Promise<void> {
    return this.inTurn(() => {
      for (const client of this.sites.get(name)?.clients ?? []) reset(client);
      this.sites.delete(name);
      this.closeIfUnused();
    });
  }

  urlsOf(name: string): string[] {
    return [...this.listeners].map(([scheme, { port }]) => new URL(`${scheme}://${name}:${port}`).origin);
  }

  /** What a name is served with on that port: the usual ones, and those that it has on the host. */
  schemeOn(port: number): Scheme | undefined {
    const schemes = ['http', 'https'] as const;
    return schemes.find((scheme) => port === USUAL_PORTS[scheme] || port === this.listeners.get(scheme)?.port);
  }

  /** With `only`, the names of other rigs do not exist. */
  accept(scheme: Scheme, socket: Duplex, only?: Inlet): void {
    const siteNamed = (name: string) => [this.sites.get(name)].find((site) => !only || site?.inlet === only);
    const SNICallback = (sent: string, done: (error: Error | null, context?: SecureContext) => void): void => {
      const name = hostName(sent) ?? '';
      if (!siteNamed(name)) return done(new Error('No port has that name.'));
      this.authority.contextFor(name).then((context) => done(null, context), done);
    };
    const client =
      scheme === 'http' ? socket : new TLSSocket(socket, { isServer: true, SNICallback, ALPNProtocols: ['http/1.1'] });
    client.on('error', () => client.destroy());
    const upstreams = new Map<Site, Upstream>();

    serveHttp(client, async (request) => {
      const [authority = ''] = valuesOf(request.headers, 'host');
      const name = hostName(authority.replace(/:\d+$/, '')) ?? '';
      const site = siteNamed(name);
      if (!site) return textReply(404, 'No port has that name. `rigyard port ls` lists them.');
      const upstream = upstreams.get(site) ?? new Upstream(client, () => site.inlet.connect(site.port));
      if (!upstreams.has(site)) {
        upstreams.set(site, upstream);
        site.clients.add(client.once('close', () => site.clients.delete(client)));
      }
      site.inlet.nudge();
      return asLocalhost(request, `${scheme}://${authority.toLowerCase()}`, site, upstream).catch((error: unknown) => {
        if (error instanceof StaleConnection) throw error;
        return textReply(502, `Nothing answers on port ${site.port} in the rig behind ${name}.`);
      });
    });
  }

  private closeIfUnused(): void {
    if (this.sites.size > 0) return;
    for (const listener of this.listeners.values()) listener.close();
    this.listeners.clear();
  }
}
