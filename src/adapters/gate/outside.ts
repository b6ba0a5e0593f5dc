import { isIP, type Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import type { Target } from '../../protocol/egress.js';
import { isForPublic, requestsCovered, ruleAllows, ruleCovers, targetsOf } from '../../protocol/rule-matching.js';
import { isPublicAddress } from './addresses.js';
import { dial, secure } from './dial.js';
import type { HostConfig } from './host-config.js';
import { countsAsPublic, mappedAddress, type Route, routeTo, type Surroundings, THIS_HOST } from './routes.js';

/** `[gate]` in `settings.toml`. */
export interface GateSettings {
  allow: readonly string[];
  hosts: Readonly<Record<string, string>>;
}

/** The network as this host reaches it, with its mirrors, proxies and CAs. */
export class Outside {
  constructor(
    readonly config: HostConfig,
    readonly settings: () => GateSettings,
  ) {}

  /** Undefined if the name leads to an address that a guest may not reach. */
  route(target: Target): Promise<Route | undefined> {
    return routeTo(target, this.around(target));
  }

  /** Those of the rules that allow the connection, or some requests on it, with presets spelled out. */
  async rulesAt(rules: readonly string[], target: Target): Promise<string[]> {
    const matching = this.config.spelledOut(rules).filter((rule) => ruleAllows(rule, target));
    if (!matching.some(isForPublic)) return matching;
    return (await countsAsPublic(target, this.around(target)))
      ? matching
      : matching.filter((rule) => !isForPublic(rule));
  }

  /** Whether those rules allow all that `wanted` would. */
  async covers(rules: readonly string[], wanted: string): Promise<boolean> {
    const needed = this.config.spelledOut([wanted]);
    if (needed.length === 0 || isForPublic(wanted)) return rules.some((rule) => ruleCovers(rule, wanted));
    for (const each of needed) {
      for (const target of targetsOf(each))
        if (!(await this.rulesAt(rules, target)).some((rule) => requestsCovered(rule, each))) return false;
    }
    return true;
  }

  /** Whether it is a private address that no rule could open, such as the one at which a cloud's SDK looks for credentials. */
  isBarred(target: Target): boolean {
    const isPrivate = isIP(target.host) !== 0 && !isPublicAddress(target.host);
    return isPrivate && !mappedAddress(this.settings().hosts, target.host) && !this.config.mirrorAt(target);
  }

  dial(target: Target, route: Route, signal: AbortSignal): Promise<Socket> {
    return dial(target, route, this.config, signal);
  }

  secure(socket: Socket, host: string, signal: AbortSignal, protocols?: string[]): Promise<TLSSocket> {
    return secure(socket, host, this.config.trust, signal, { protocols });
  }

  /** Verified TLS to a host that the owner named in the settings, which may therefore be private. */
  async dialNamed(target: Target, signal: AbortSignal): Promise<Socket> {
    const mirror = { ...target, hostname: target.host, secure: true, proxy: undefined };
    const route = await routeTo(target, { ...THIS_HOST, mapped: this.settings().hosts, mirror });
    if (!route) throw new Error('there is no route to it');
    return this.secure(await this.dial(target, route, signal), target.host, signal);
  }

  private around(target: Target): Surroundings {
    return { ...THIS_HOST, mapped: this.settings().hosts, mirror: this.config.mirrorAt(target) };
  }
}
