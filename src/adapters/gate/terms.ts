import type { Reach } from '../../actors/egress/reach.js';
import type { SecretInfo } from '../../protocol/credentials.js';
import { allRules, type Target } from '../../protocol/egress.js';
import { isForRequests, requestsCovered, ruleAllows, ruleFor } from '../../protocol/rule-matching.js';
import type { RigCredentials } from '../forges/rig-credentials.js';
import type { Outside } from './outside.js';
import { isLoopback, mappedAddress } from './routes.js';

/** On what terms a connection is allowed. */
export interface Terms {
  /** Those that apply to the host. */
  rules: string[];
  /** Whether all of them name methods or paths, so that each request needs one. */
  isByRequest: boolean;
  mappedTo: string | undefined;
  /** Whether a secret or a git credential is bound to the host. */
  hasCredential: boolean;
  /** Whether it leads to a port of the host's loopback that the rig was granted. */
  isHostPort: boolean;
}

export interface OpenConnection {
  target: Target;
  /** Those on which it was made. */
  terms: Terms;
  /** The rules that have allowed its requests. */
  used: Set<string>;
}

export function secretsFor({ secrets }: Reach, target: Target): SecretInfo[] {
  return secrets.filter(({ hosts }) => hosts.some((rule) => ruleAllows(rule, target)));
}

/** Undefined if the rig may not connect there. */
export async function termsFor(
  target: Target,
  reach: Reach,
  outside: Outside,
  git: RigCredentials,
): Promise<Terms | undefined> {
  const isHostPort = target.host === 'localhost' && reach.egress.host_ports.includes(target.port);
  const rules = isHostPort ? [ruleFor(target)] : await outside.rulesAt(allRules(reach.egress), target);
  if (rules.length === 0) return undefined;
  const hasSecret = secretsFor(reach, target).length > 0;
  return {
    rules,
    isByRequest: rules.every(isForRequests),
    mappedTo: mappedAddress(outside.settings().hosts, target.host),
    hasCredential: isLoopback(target.host) ? isHostPort && hasSecret : hasSecret || git.isBoundTo(target, reach),
    isHostPort,
  };
}

/** Whether a connection may go on under new terms. A request may still be running under any rule that it has used. */
export function mayGoOn({ terms, used }: OpenConnection, now: Terms | undefined): boolean {
  if (now?.hasCredential !== terms.hasCredential || now.mappedTo !== terms.mappedTo) return false;
  if (!terms.isByRequest) return !now.isByRequest;
  return [...used].every((old) => now.rules.some((rule) => requestsCovered(rule, old)));
}
