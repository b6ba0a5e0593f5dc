import type { Duplex } from 'node:stream';
import { z } from 'zod';
import type { NetworkTenant } from '../../actors/egress/network.js';
import type { Reach } from '../../actors/egress/reach.js';
import type { Clock } from '../../actors/host/clock.js';
import type { SecretInfo } from '../../protocol/credentials.js';
import { hostName, ruleAllows } from '../../protocol/egress-rules.js';
import { allRules, type RefusalReason, type Target } from '../../protocol/egress.js';
import type { LinkStream } from '../../protocol/link.js';
import { withGit } from '../forges/git-guard.js';
import type { RigCredentials } from '../forges/rig-credentials.js';
import { duplexOf, reset } from '../link/splice.js';
import type { Authority } from '../relay/authority.js';
import { type Handler, type Reply, textReply } from '../relay/exchange.js';
import { causeOf } from './dial.js';
import type { Outside } from './outside.js';
import { relayConnection } from './relay-connection.js';
import { mappedAddress } from './routes.js';
import { type Secret, withSecrets } from './secrets.js';
import { refusalReply, refuseClient } from './refuse-client.js';
import { Watches } from './watches.js';

const connectRequest = z.object({
  host: z.string().transform(hostName).pipe(z.string()),
  port: z.int().min(1).max(65_535),
});

/** A connection counts as this much traffic, even if nothing is sent on it. */
const CONNECTION_BYTES = 256;

/** On what terms a connection is allowed. If they change, it is cut. */
interface Terms {
  mappedTo: string | undefined;
  endsTls: boolean;
}

interface GateParts {
  tenant: NetworkTenant;
  outside: Promise<Outside>;
  authority: Authority;
  git: RigCredentials;
  clock: Clock;
}

function secretsFor({ secrets }: Reach, target: Target): SecretInfo[] {
  return secrets.filter(({ hosts }) => hosts.some((rule) => ruleAllows(rule, target)));
}

/** Decides, makes and records one rig's outbound connections. */
export class RigGate {
  readonly watches: Watches;
  /** What has passed, either way, on the connections that it allowed. */
  bytes = 0;
  private readonly carried = new WeakSet<Duplex>();
  private readonly open = new Map<Duplex, { target: Target; terms: Terms }>();
  private reviews = 0;
  private expiry: { at: number; cancel(): void } | undefined;

  constructor(private readonly parts: GateParts) {
    this.watches = new Watches(parts.tenant);
  }

  /** Takes a stream whose first message names a host and a port. */
  async serve(stream: LinkStream): Promise<void> {
    // A guest that breaks off, or sends nonsense, loses that stream.
    const target = connectRequest.safeParse(await stream.readMessage().catch(() => {})).data;
    const client: Duplex = duplexOf(stream, (bytes) => {
      if (this.carried.has(client)) this.bytes += bytes;
    });
    if (!target || this.parts.tenant.ending.aborted) return reset(client);
    client.once('close', () => this.open.delete(client));
    try {
      await this.pass(client, target, stream.closed);
    } catch (error) {
      reset(client);
      throw error;
    }
  }

  async review(): Promise<void> {
    this.reviews++;
    if (this.open.size === 0) return;
    const [outside, reach] = await Promise.all([this.parts.outside, this.parts.tenant.reach()]);
    for (const [client, { target, terms }] of this.open) {
      const now = this.termsFor(target, reach, outside);
      if (!now || now.endsTls !== terms.endsTls || now.mappedTo !== terms.mappedTo) reset(client);
    }
    this.reviewAt(reach.changesAt);
  }

  stop(): void {
    this.expiry?.cancel();
    for (const client of this.open.keys()) reset(client);
  }

  private async pass(client: Duplex, target: Target, signal: AbortSignal): Promise<void> {
    const { tenant, authority } = this.parts;
    const outside = await this.parts.outside;
    const refuse = (reason: RefusalReason): Reply => {
      const refusal = { ...target, reason, rule: reason === 'not_allowed' ? outside.config.ruleFor(target) : null };
      tenant.count({ type: 'EgressRefused', data: { ...target, reason, count: 1 } });
      this.watches.refused(refusal);
      return refusalReply(refusal, tenant.current().id);
    };
    const unreachable = (error: unknown): Reply => {
      if (!signal.aborted) this.watches.unreachable(target, causeOf(error));
      return textReply(502, `${target.host}:${target.port} is allowed, but could not be reached: ${causeOf(error)}.`);
    };

    let terms = await this.admit(client, target, outside);
    // A port of the host that was granted comes before the neighbour's.
    const connect = terms && target.host === 'localhost' ? undefined : tenant.neighbour()?.connectorFor(target);
    if (connect) {
      this.open.delete(client);
      this.carried.add(client);
      tenant.count({ type: 'EgressAllowed', data: { ...target, count: 1 } });
      const closed = new Error(`nothing listens there in the ${tenant.surface.neighbour} rig`);
      return connect(client).catch(() => refuseClient(client, unreachable(closed)));
    }
    const rule = terms ? null : outside.config.ruleFor(target);
    if (rule && (await this.watches.ask(rule, target, signal))) terms = await this.admit(client, target, outside);
    if (!terms) return refuseClient(client, refuse('not_allowed'));

    const route = await outside.route(target).catch((error: unknown) => ({ error }));
    if (!route) return refuseClient(client, refuse('private_address'));
    tenant.count({ type: 'EgressAllowed', data: { ...target, count: 1 } });
    if ('error' in route) return refuseClient(client, unreachable(route.error));
    if (signal.aborted) return reset(client);
    const server = await outside.dial(target, route, signal).catch((error: unknown) => ({ error }));
    if ('error' in server) return refuseClient(client, unreachable(server.error));

    this.carried.add(client);
    this.bytes += CONNECTION_BYTES;
    const endTls = terms.endsTls ? () => authority.endTls(client, target.host) : undefined;
    const inspect = (next: Handler, secure: boolean): Handler => this.inspect(target, next, secure);
    const wrongName = (): Reply => refuse('wrong_name');
    await relayConnection({ client, target, route, outside, signal, endTls, inspect, wrongName, unreachable }, server);
  }

  /** Enters the connection among those that a review sees. A review that began meanwhile would have missed it. */
  private async admit(client: Duplex, target: Target, outside: Outside): Promise<Terms | undefined> {
    for (;;) {
      const reviews = this.reviews;
      const reach = await this.parts.tenant.reach();
      if (reviews !== this.reviews) continue;
      const terms = this.termsFor(target, reach, outside);
      if (terms && !client.destroyed) this.open.set(client, { target, terms });
      this.reviewAt(reach.changesAt);
      return terms;
    }
  }

  private termsFor(target: Target, reach: Reach, outside: Outside): Terms | undefined {
    const granted = target.host === 'localhost' && reach.egress.host_ports.includes(target.port);
    if (!granted && !outside.config.allows(allRules(reach.egress), target)) return undefined;
    return {
      mappedTo: mappedAddress(outside.settings().hosts, target.host),
      endsTls: secretsFor(reach, target).length > 0 || this.parts.git.isBoundTo(target, reach),
    };
  }

  private inspect(target: Target, next: Handler, secure: boolean): Handler {
    const { tenant, git } = this.parts;
    const secrets = async (): Promise<Secret[]> =>
      Promise.all(
        secretsFor(await tenant.reach(), target).map(async (secret) => ({
          ...secret,
          value: await tenant.credentials.secretValue(tenant.current().workspace, secret),
        })),
      );
    return withGit({ tenant, credentials: git, target, secure }, secure ? withSecrets(secrets, next) : next);
  }

  /** A token's grants end with it, and no event tells of its expiry. */
  private reviewAt(at: number | undefined): void {
    if (at === undefined || at === this.expiry?.at || this.parts.tenant.ending.aborted) return;
    this.expiry?.cancel();
    // If the rules cannot be read, none stands.
    this.expiry = { at, cancel: this.parts.clock.at(at, () => void this.review().catch(() => this.stop())) };
  }
}
