import pLimit from 'p-limit';
import { z } from 'zod';
import type { Networks, NetworkTenant, RigNetwork } from '../../actors/egress/network.js';
import type { Clock } from '../../actors/host/clock.js';
import type { Log } from '../../actors/host/log.js';
import type { Vault } from '../../actors/host/vault.js';
import type { Guest } from '../../plugin/guest.js';
import { unlessAborted } from '../../protocol/abort.js';
import type { GuestRequests } from '../../protocol/guest-services.js';
import { DEV_SUFFIXES } from '../../protocol/ports.js';
import { authorOf } from '../../protocol/principal.js';
import { Forges, type ForgeSettings } from '../forges/forges.js';
import { RigCredentials } from '../forges/rig-credentials.js';
import { HostConfig, readExtraCas } from '../gate/host-config.js';
import { type GateSettings, Outside } from '../gate/outside.js';
import { OwnHost } from '../gate/own-host.js';
import { RigGate } from '../gate/rig-gate.js';
import { readToolchains } from '../gate/toolchains.js';
import { DevDomains, type DomainPorts } from '../ports/dev-domains.js';
import { HostServices, type PortRecords } from '../ports/host-services.js';
import { RigPorts } from '../ports/rig-ports.js';
import { Authority } from '../relay/authority.js';
import { briefingOf, commonBriefing } from './briefing.js';

const REVOKE_WAIT_MS = 10_000;
const NO_REDIRECT =
  "This rig can reach no host, since it could not load its nftables rules. A jail needs the host's modules nft_redir and nft_chain_nat.";

const briefed = z.object({ redirects: z.boolean() });

/** A forge that is down must not hold up a close. Its tokens are revoked when it answers, or later. */
function patiently(revoking: Promise<void>): Promise<void> {
  return unlessAborted(revoking, AbortSignal.timeout(REVOKE_WAIT_MS)).catch(() => {});
}

interface NetworkOptions {
  vault: Vault;
  clock: Clock;
  log: Log & { warn(message: string): void };
  gate: { current(): GateSettings; onChange(listener: () => void): () => void };
  forges: Readonly<Record<string, ForgeSettings>>;
  domainPorts: DomainPorts;
  consolePort: number;
  /** Where this process reaches its own API. */
  serverUrl: string;
  portRecords: PortRecords;
  runsElsewhere(rig: string): Promise<boolean>;
  /** The lines of a guest's `sources.list`. */
  aptSources(): Promise<string[]>;
}

/** Gives each rig its gate, credentials and ports. */
export class HostNetworks implements Networks {
  private readonly gateAuthority: Authority;
  private readonly devAuthority: Authority;
  private readonly domains: DevDomains;
  private readonly forges: Forges;
  private readonly tenants = new Set<string>();
  private readonly services: HostServices;
  private sweeping: Promise<void> = Promise.resolve();
  private reading: Promise<Outside> | undefined;
  private lacksDebianMirror = false;

  constructor(private readonly options: NetworkOptions) {
    const { vault, log } = options;
    this.services = new HostServices(options.portRecords, () => options.clock.now());
    this.gateAuthority = new Authority(vault, { name: 'Rigyard gate' });
    this.devAuthority = new Authority(vault, { name: 'Rigyard dev domains', suffixes: DEV_SUFFIXES });
    this.domains = new DevDomains(this.devAuthority, options.domainPorts);
    this.forges = new Forges(
      options.forges,
      () => this.outside(),
      vault,
      (message) => log.warn(message),
    );
  }

  rules(): readonly string[] {
    return this.options.gate.current().allow;
  }

  onChange(listener: () => void): () => void {
    return this.options.gate.onChange(listener);
  }

  async covers(rules: readonly string[], wanted: string): Promise<boolean> {
    return (await this.outside()).covers(rules, wanted);
  }

  devCertificate(): Promise<string> {
    return this.devAuthority.certificate();
  }

  /** Revokes the tokens of rigs that are over, which a forge did not take back at the time. */
  sweep(): void {
    this.sweeping = this.sweeping
      .then(() => this.forges.revoke(async (rig) => !this.tenants.has(rig) && !(await this.options.runsElsewhere(rig))))
      .catch((err: unknown) => this.options.log.error({ err }, 'Tokens of closed rigs were not revoked'));
  }

  async stop(): Promise<void> {
    this.services[Symbol.dispose]();
    await patiently(this.sweeping);
  }

  async prebrief(guest: Guest, surface: NetworkTenant['surface'], signal: AbortSignal): Promise<void> {
    await guest.call('brief', await this.common(surface), briefed, { signal });
  }

  open(tenant: NetworkTenant): RigNetwork {
    const { clock, log } = this.options;
    const { id } = tenant.current();
    // Set-up may have stored one since.
    if (this.lacksDebianMirror) this.reading = undefined;
    const fault = (err: unknown): void => log.error({ err, rig: id }, "A fault in a rig's network");
    const git = new RigCredentials(tenant, this.forges);
    const ownHost = new OwnHost(tenant, this.options);
    const gate = new RigGate({ ownHost, tenant, outside: this.outside(), authority: this.gateAuthority, git, clock });
    const ports = new RigPorts(
      tenant,
      { domains: this.domains, consolePort: this.options.consolePort, services: this.services },
      fault,
    );
    const brief = this.briefer(tenant);
    this.tenants.add(id);
    // Made while the machine starts. If that fails, the briefing tries again and says why.
    this.gateAuthority.certificate().catch(() => {});

    return {
      async attach(guest) {
        const [redirects] = await Promise.all([brief(guest), ports.attach(guest)]);
        return redirects ? [] : [NO_REDIRECT];
      },
      accept: (service, stream) => void (service === 'connect' ? gate.serve(stream).catch(fault) : stream.close()),
      brief,
      review: () => gate.review(),
      watch: (attends) => gate.watches.add(attends),
      connectorFor: (target) => ports.connectorFor(target),
      gateBytes: () => gate.bytes,
      ports: () => ports.list(),
      forward: (caller, port, request) => ports.forwards.keep(authorOf(caller), port, request),
      release: (caller, port) => ports.release(authorOf(caller), port),
      async suspend() {
        await ports.suspend();
        await patiently(git.revokeAll().catch(fault));
      },
      stop: async () => {
        gate.stop();
        await ports.stop();
        await patiently(git.revokeAll().catch(fault));
        this.sweep();
        this.tenants.delete(id);
      },
    };
  }

  /** Gives a function that briefs the guest if anything has changed, and tells whether its connections reach the agent. */
  private briefer(tenant: NetworkTenant): (guest: Guest) => Promise<boolean> {
    const inTurn = pLimit(1);
    const last: { guest?: Guest; gist?: string; redirects: boolean } = { redirects: true };
    return (guest) =>
      inTurn(async () => {
        const briefing = briefingOf(await this.common(tenant.surface), await tenant.reach(), this.forges.names);
        const gist = JSON.stringify(briefing);
        if (guest !== last.guest || gist !== last.gist) {
          Object.assign(last, await guest.call('brief', briefing, briefed, { signal: tenant.ending }), { guest, gist });
        }
        return last.redirects;
      });
  }

  private async common({ neighbour }: NetworkTenant['surface']): Promise<GuestRequests['brief']> {
    const authorities = [this.gateAuthority, ...(neighbour ? [this.devAuthority] : [])];
    const [{ config }, ...certificates] = await Promise.all([
      this.outside(),
      ...authorities.map((each) => each.certificate()),
    ]);
    return commonBriefing(config, certificates);
  }

  /** The host's configuration is read once, when the first rig needs it. */
  private outside(): Promise<Outside> {
    const read = async (): Promise<Outside> => {
      const aptSources = this.options.aptSources().catch(() => []);
      const toolchains = await readToolchains(aptSources);
      this.lacksDebianMirror = (await aptSources).length === 0;
      return new Outside(new HostConfig(toolchains, await readExtraCas(toolchains)), () => this.options.gate.current());
    };
    return (this.reading ??= read());
  }
}
