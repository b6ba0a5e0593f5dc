import type { RuleSet } from '../../events/egress.js';
import type { Scope } from '../../events/store/store.js';
import type { LoginInfo, SecretInfo } from '../../protocol/credentials.js';
import type { EgressInfo } from '../../protocol/egress.js';
import { type Author, authorOf, personOf, sameAuthor, type TokenInfo } from '../../protocol/principal.js';
import { parseRepository, type Repository } from '../../protocol/repository.js';
import type { Rig } from '../rig/rig.js';
import type { Workspace } from '../workspace/evolve.js';
import { type SecretHolder, secretsOf } from '../workspace/rig-secrets.js';
import { rulesOf } from './evolve.js';
import { expiringIn, inForce } from './rule-set.js';

/** All that a rig may reach, and with what, at one moment. */
export interface Reach {
  egress: EgressInfo;
  secrets: SecretInfo[];
  /** The repositories for which the gate adds a credential. */
  repositories: Repository[];
  /** The person who opened the rig, or whose agent did. */
  person: string;
  logins: LoginInfo[];
  /** When the first of its rules, or of the tokens that grant a part of it, expires. */
  changesAt: number | undefined;
}

export type ReachingRig = Pick<Rig, 'workspace' | 'conversation' | 'openedBy' | 'allow' | 'allow_until'> &
  SecretHolder & {
    spec: Pick<Rig['spec'], 'host_ports' | 'repositories' | 'image' | 'opened_by_outsider' | 'private'>;
  };

/** The only rules of a rig in which the server adds missing tools to an image. */
export const COMPLETING_RULES = ['apt'];

/**
 * A token's grants last as long as it does. They go to its conversation's rigs, or else to those opened in its name.
 * A private rig takes only those of its own person's tokens.
 */
export function grantingTokens(
  rig: Scope & { openedBy: Author; spec: Pick<Rig['spec'], 'opened_by_outsider' | 'private'> },
  tokens: readonly TokenInfo[],
): TokenInfo[] {
  const applies = (token: TokenInfo): boolean =>
    token.conversation === null
      ? sameAuthor(authorOf(token), rig.openedBy)
      : token.conversation === rig.conversation && !rig.spec.opened_by_outsider;
  const isTrusted = (token: TokenInfo): boolean =>
    !rig.spec.private || personOf(authorOf(token)) === personOf(rig.openedBy);
  return tokens.filter((token) => token.workspace === rig.workspace && applies(token) && isTrusted(token));
}

/** Any member can change a conversation's rules, so a private rig takes only those that are granted to its own person. */
function conversationRulesOf({ conversation, openedBy, spec }: ReachingRig, workspace: Workspace): RuleSet {
  if (conversation === null) return { allow: [] };
  const rules = rulesOf(workspace, conversation);
  if (!spec.private) return rules;
  const grants = workspace.conversations.find(({ id }) => id === conversation)?.grants ?? [];
  const isGranted = (rule: string): boolean =>
    grants.some((grant) => grant.rule === rule && grant.person === personOf(openedBy));
  return { allow: rules.allow.filter(isGranted), allow_until: rules.allow_until };
}

export function reachOf(
  rig: ReachingRig,
  sources: { settings: readonly string[]; workspace: Workspace; tokens: readonly TokenInfo[]; now: number },
): Reach {
  const { workspace, now } = sources;
  const person = personOf(rig.openedBy);
  if (rig.spec.image?.completing) {
    const inherited = { settings: [], workspace: [], conversation: [], launcher: [] };
    const egress = { allow: COMPLETING_RULES, inherited, host_ports: [] };
    return { egress, secrets: [], repositories: [], person, logins: [], changesAt: undefined };
  }
  const tokens = grantingTokens(rig, sources.tokens);
  const own = inForce(rig, now);
  const ofWorkspace = inForce(workspace, now);
  const ofConversation = inForce(conversationRulesOf(rig, workspace), now);
  const expiring = [
    ...expiringIn(own, 'rig'),
    ...expiringIn(ofWorkspace, 'workspace'),
    ...expiringIn(ofConversation, 'conversation'),
  ];
  const ends = [...tokens, ...expiring].flatMap(({ expires_at }) =>
    expires_at === null ? [] : [Date.parse(expires_at)],
  );
  return {
    egress: {
      allow: own.allow,
      inherited: {
        settings: [...sources.settings],
        workspace: ofWorkspace.allow,
        conversation: ofConversation.allow,
        launcher: [...new Set(tokens.flatMap(({ allow }) => allow))],
      },
      host_ports: [...new Set([rig.spec, ...tokens].flatMap(({ host_ports }) => host_ports))],
      ...(expiring.length > 0 && { expiring }),
    },
    secrets: secretsOf(rig, workspace.secrets),
    repositories: rig.spec.repositories.flatMap((url) => parseRepository(url) ?? []),
    person,
    logins: workspace.logins.filter((login) => login.person === person),
    changesAt: ends.length > 0 ? Math.min(...ends) : undefined,
  };
}
