import { forbidden, RigyardError } from '../../protocol/errors.js';
import { ranksAtLeast } from '../../protocol/principal.js';
import type { Membership } from '../../protocol/provider-sign-in.js';
import type { Assertion } from './identity-provider.js';
import type { ProviderPerson } from './person-names.js';

const MAX_SHOWN = 10;

export interface GroupMapping {
  nameClaim: string;
  groupsClaim: string;
  rules: readonly (Membership & { group: string })[];
}

type Claims = Assertion['claims'];

/** A claim's own name may hold dots, as when it is an address. */
function claimIn(within: unknown, path: string): unknown {
  if (typeof within !== 'object' || within === null) return undefined;
  const claims = new Map<string, unknown>(Object.entries(within));
  const [first = '', ...rest] = path.split('.');
  return claims.get(path) ?? (rest.length > 0 ? claimIn(claims.get(first), rest.join('.')) : undefined);
}

const textsIn = (claims: Claims, path: string): string[] =>
  [claimIn(claims, path)]
    .flat()
    .flatMap((each) => ((typeof each === 'string' && each !== '') || typeof each === 'number' ? [String(each)] : []));

/** Zitadel sends a table whose keys are the roles. */
function groupsIn(claims: Claims, path: string): string[] {
  const claim = claimIn(claims, path);
  return typeof claim === 'object' && claim && !Array.isArray(claim) ? Object.keys(claim) : textsIn(claims, path);
}

export function hasAllClaims({ nameClaim, groupsClaim }: GroupMapping, claims: Claims): boolean {
  return [nameClaim, groupsClaim].every((path) => claimIn(claims, path) !== undefined);
}

export function newcomerOf({ nameClaim }: GroupMapping, { identity, claims }: Assertion): ProviderPerson {
  const [name] = textsIn(claims, nameClaim);
  // Some providers send this flag as text, and Entra has its own.
  const flags = [claims.email_verified, claims.xms_edov];
  const unverified = nameClaim === 'email' && flags.some((flag) => flag === false || flag === 'false');
  const fallback = textsIn(claims, 'preferred_username')[0] ?? identity.subject;
  return { identity, claimed: (name ?? fallback).slice(0, 200), vouched: name !== undefined && !unverified };
}

/** The highest role in each workspace. Groups match exactly: at a provider, `Admins` and `admins` can be two groups. */
export function membershipsOf({ groupsClaim, rules }: GroupMapping, claims: Claims): Membership[] {
  const groups = new Set(groupsIn(claims, groupsClaim));
  const best = new Map<string, Membership>();
  for (const { group, workspace, role } of rules) {
    const held = best.get(workspace);
    if (groups.has(group) && !(held && ranksAtLeast(held.role, role))) best.set(workspace, { workspace, role });
  }
  return [...best.values()];
}

export function noGroupRefusal({ groupsClaim, rules }: GroupMapping, claims: Claims, name: string): RigyardError {
  const groups = groupsIn(claims, groupsClaim);
  const quoted = (text: string): string => JSON.stringify(text.slice(0, 100));
  const shown = groups.slice(0, MAX_SHOWN).map(quoted).join(', ') + (groups.length > MAX_SHOWN ? ' and more' : '');
  const near = groups.find((each) => rules.some(({ group }) => group.toLowerCase() === each.toLowerCase()));
  if (groups.length === 0 && claimIn(claims._claim_names, groupsClaim) !== undefined) {
    const fix = 'The owner should have it send only the groups that are assigned to this application.';
    return forbidden(`${quoted(name)} is in more groups than the provider will list. ${fix}`);
  }
  const why =
    groups.length === 0
      ? `The provider named no groups in the claim "${groupsClaim}". If you are in one, the owner should check [oidc] scopes and groups_claim.`
      : `Your groups are ${shown}. ${near ? `[[oidc.groups]] has ${quoted(near)} in another letter case.` : 'Ask an admin which to join.'}`;
  return forbidden(`${quoted(name)} is in no group that may use this server. ${why}`);
}
