import type { Reach } from '../../actors/egress/reach.js';
import type { SecretInfo } from '../../protocol/credentials.js';
import { allRules, type Target } from '../../protocol/egress.js';
import { ruleAllows } from '../../protocol/egress-rules.js';
import type { RigCredentials } from '../forges/rig-credentials.js';
import type { Outside } from './outside.js';
import { isLoopback, mappedAddress } from './routes.js';

/** On what terms a connection is allowed. */
export interface Terms {
  mappedTo: string | undefined;
  /** Whether a secret or a git credential is bound to the host. */
  hasCredential: boolean;
  /** Whether it leads to a port of the host's loopback that the rig was granted. */
  isHostPort: boolean;
}

export function secretsFor({ secrets }: Reach, target: Target): SecretInfo[] {
  return secrets.filter(({ hosts }) => hosts.some((rule) => ruleAllows(rule, target)));
}

/** Undefined if the rig may not connect there. */
export function termsFor(target: Target, reach: Reach, outside: Outside, git: RigCredentials): Terms | undefined {
  const isHostPort = target.host === 'localhost' && reach.egress.host_ports.includes(target.port);
  if (!isHostPort && !outside.config.allows(allRules(reach.egress), target)) return undefined;
  const hasSecret = secretsFor(reach, target).length > 0;
  return {
    mappedTo: mappedAddress(outside.settings().hosts, target.host),
    hasCredential: isLoopback(target.host) ? isHostPort && hasSecret : hasSecret || git.isBoundTo(target, reach),
    isHostPort,
  };
}

/** Whether a connection that was made on the first terms may go on under the second. */
export function stillHold(made: Terms, now: Terms | undefined): boolean {
  return now?.hasCredential === made.hasCredential && now.mappedTo === made.mappedTo;
}
