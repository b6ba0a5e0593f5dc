import type { Duplex } from 'node:stream';
import pLimit from 'p-limit';
import { z } from 'zod';
import { isAgentStarting } from '../../actors/agents/evolve.js';
import type { NetworkTenant } from '../../actors/egress/network.js';
import type { Clock } from '../../actors/host/clock.js';
import { hostName } from '../../protocol/egress-rules.js';
import type { Refusal, RefusalReason, Target } from '../../protocol/egress.js';
import type { LinkStream } from '../../protocol/link.js';
import { ruleFor } from '../../protocol/rule-matching.js';
import { withGit } from '../forges/git-guard.js';
import type { RigCredentials } from '../forges/rig-credentials.js';
import { duplexOf, reset } from '../link/splice.js';
import type { Authority } from '../relay/authority.js';
import { type Handler, type Reply, textReply } from '../relay/exchange.js';
import { Asker } from './asker.js';
import { causeOf } from './dial.js';
import type { Outside } from './outside.js';
import type { OwnHost } from './own-host.js';
import { relayConnection } from './relay-connection.js';
import type { AllowedConnection } from './relay-requests.js';
import { type RuledConnection, withRules } from './request-rules.js';
import { Reviews } from './reviews.js';
import { type Secret, withSecrets } from './secrets.js';
import { refusalReply, refuseClient } from './refuse-client.js';
import { mayGoOn, type OpenConnection, secretsFor, type Terms, termsFor } from './terms.js';
import { Watches } from './watches.js';

const connectRequest = z.object({
  host: z.string().transform(hostName).pipe(z.string()),
  port: z.int().min(1).max(65_535),
});

/** A connection counts as this much traffic, even if nothing is sent on it. */
const CONNECTION_BYTES = 256;

/** How long a connection waits on an ask that no person attends. */
const ASK_WAIT_MS = 2 * 60_000;

/** Each may hold a window's worth of its reply in the server's memory. More wait for their turn. */
const MAX_HTTP2_REQUESTS = 256;

interface GateParts {
  tenant: NetworkTenant;
  outside: Promise<Outside>;
  authority: Authority;
  git: RigCredentials;
  ownHost: OwnHost;
  clock: Clock;
}

/** Decides, makes and records one rig's outbound connections. */
export class RigGate {
  readonly watches: Watches;
  /** What has passed, either way, on the connections that it allowed. */
  bytes = 0;
  private readonly carried = new WeakSet<Duplex>();
  private readonly open = new Map<Duplex, OpenConnection>();
  /** For a rig that asks about refusals even while no person attends an action. */
  private readonly asker: Asker | undefined;
  private readonly reviews = new Reviews();
  private readonly streamTurns = pLimit(MAX_HTTP2_REQUESTS);
  private expiry: { at: number; cancel(): void } | undefined;

  constructor(private readonly parts: GateParts) {
    const { tenant, clock } = parts;
    const { spec, openedBy } = tenant.current();
    this.watches = new Watches(tenant);
    const patience = { ms: ASK_WAIT_MS, clock };
    this.asker = spec.ask_on_refusal && new Asker(tenant, { author: openedBy, ended: tenant.ending, patience });
  }

  /** Takes a stream whose first message names a host and a port. */
  async serve(stream: LinkStream): Promise<void> {
    // A guest that breaks off, or sends nonsense, loses that stream.
    const target = connectRequest.safeParse(await stream.readMessage().catch(() => {})).data;
    const client: Duplex = duplexOf(stream, (bytes) => {
      if (this.carried.has(client)) this.bytes += bytes;
    });
    if (!target || this.parts.tenant.ending.aborted) return reset(client);
    if (this.parts.ownHost.answers(target)) return this.parts.ownHost.serve(client);
    client.once('close', () => this.open.delete(client));
    try {
      await this.pass(client, target, stream.closed);
    } catch (error) {
      reset(client);
      throw error;
    }
  }

  async review(): Promise<void> {
    this.reviews.begin();
    if (this.open.size === 0) return;
    const [outside, reach] = await Promise.all([this.parts.outside, this.parts.tenant.reach()]);
    await Promise.all(
      [...this.open].map(async ([client, open]) => {
        if (!mayGoOn(open, await termsFor(open.target, reach, outside, this.parts.git))) reset(client);
      }),
    );
    this.reviewAt(reach.changesAt);
  }

  stop(): void {
    this.expiry?.cancel();
    for (const client of this.open.keys()) reset(client);
  }

  /** Routes a new connection: to the neighbour rig, to a refusal, or to the outside. */
  private async pass(client: Duplex, target: Target, signal: AbortSignal): Promise<void> {
    const { tenant, authority } = this.parts;
    const outside = await this.parts.outside;
    const refuse = (reason: RefusalReason): Reply => {
      const isForHost = reason === 'not_allowed' || reason === 'not_http';
      return this.refuse({ ...target, reason, rule: isForHost ? outside.config.ruleFor(target) : null });
    };
    const unreachable = (error: unknown): Reply => {
      if (!signal.aborted) this.watches.unreachable(target, causeOf(error));
      return textReply(502, `${target.host}:${target.port} is allowed, but could not be reached: ${causeOf(error)}.`);
    };

    const admitted = await this.admit(client, target);
    // A port of the host that was granted comes before the neighbour's.
    const connect = admitted && target.host === 'localhost' ? undefined : tenant.neighbour()?.connectorFor(target);
    if (connect) {
      this.open.delete(client);
      this.carried.add(client);
      tenant.count({ type: 'EgressAllowed', data: { ...target, count: 1 } });
      const closed = new Error(`nothing listens there in the ${tenant.surface.neighbour} rig`);
      return connect(client).catch(() => refuseClient(client, unreachable(closed)));
    }
    const rule = admitted || outside.isBarred(target) ? null : outside.config.ruleFor(target);
    const wait = rule && this.askerNow()?.forHost(rule, target);
    const open = wait ? await this.reviews.during(wait, () => this.admit(client, target), signal) : admitted;
    if (!open) return refuseClient(client, refuse('not_allowed'));

    const route = await outside.route(target).catch((error: unknown) => ({ error }));
    if (!route) return refuseClient(client, refuse('private_address'));
    tenant.count({ type: 'EgressAllowed', data: { ...target, count: 1 } });
    if ('error' in route) return refuseClient(client, unreachable(route.error));
    if (signal.aborted) return reset(client);
    const server = await outside.dial(target, route, signal).catch((error: unknown) => ({ error }));
    if ('error' in server) return refuseClient(client, unreachable(server.error));

    this.carried.add(client);
    this.bytes += CONNECTION_BYTES;
    const allowed: AllowedConnection = {
      client,
      target,
      terms: open.terms,
      route,
      outside,
      signal,
      refuse,
      unreachable,
      streamTurns: this.streamTurns,
      endTls: (name, protocol) => authority.endTls(client, name, protocol),
      inspect: (next, secure) => this.inspect(open, outside, next, secure),
    };
    await relayConnection(allowed, server);
  }

  /** Enters the connection among those that a review sees. */
  private admit(client: Duplex, target: Target): Promise<OpenConnection | undefined> {
    return this.reviews.steadily(
      () => this.termsNow(target),
      (terms) => {
        const open = terms && { target, terms, used: new Set<string>() };
        if (open && !client.destroyed) this.open.set(client, open);
        return open;
      },
    );
  }

  private async termsNow(target: Target): Promise<Terms | undefined> {
    const reach = await this.parts.tenant.reach();
    this.reviewAt(reach.changesAt);
    return termsFor(target, reach, await this.parts.outside, this.parts.git);
  }

  /** Records the refusal, and gives what to tell the client. */
  private refuse(refusal: Refusal): Reply {
    const { tenant } = this.parts;
    const { rule: _rule, ...facts } = refusal;
    const reply = refusalReply(refusal, tenant.current().id);
    const answered = refusal.method === undefined ? {} : { status: reply.status };
    tenant.count({ type: 'EgressRefused', data: { ...facts, ...answered, count: 1 } });
    this.watches.refused(refusal);
    return reply;
  }

  /** What each request that the gate can read passes: the rules, the guard on git, and secrets. */
  private inspect({ target, terms, used }: OpenConnection, outside: Outside, next: Handler, secure: boolean): Handler {
    const { tenant, git } = this.parts;
    const secrets = async (): Promise<Secret[]> =>
      Promise.all(
        secretsFor(await tenant.reach(), target).map(async (secret) => ({
          ...secret,
          value: await tenant.credentials.secretValue(tenant.current().workspace, secret),
        })),
      );
    // What goes to a port of the host's loopback crosses no network, and so needs no TLS.
    const isSafe = secure || terms.isHostPort;
    const send = withGit({ tenant, credentials: git, target, secure }, isSafe ? withSecrets(secrets, next) : next);
    if (!terms.isByRequest) return send;
    const connection: RuledConnection = {
      tenant,
      target,
      secure,
      used,
      hosts: target.host === 'localhost' ? outside.config.ruleFor(target) : ruleFor(target),
      reviews: this.reviews,
      rules: async () => (await this.termsNow(target))?.rules ?? [],
      asker: () => this.askerNow(),
      refuse: (refusal) => this.refuse(refusal),
    };
    return withRules(connection, send);
  }

  private askerNow(): Asker | undefined {
    const { tenant, clock } = this.parts;
    return this.watches.asker ?? (isAgentStarting(tenant.current(), clock.now()) ? undefined : this.asker);
  }

  /** Rules and tokens end at their time, whether or not an event tells of that. */
  private reviewAt(at: number | undefined): void {
    if (at === undefined || at === this.expiry?.at || this.parts.tenant.ending.aborted) return;
    this.expiry?.cancel();
    // If the rules cannot be read, none stands.
    this.expiry = { at, cancel: this.parts.clock.at(at, () => void this.review().catch(() => this.stop())) };
  }
}
