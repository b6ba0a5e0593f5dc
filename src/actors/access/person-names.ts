import { createHash } from 'node:crypto';
import { invalid } from '../../protocol/errors.js';
import { type Identity, type Principal, SYSTEM } from '../../protocol/principal.js';
import { OWNER } from './owner.js';

const MAX_CHARS = 100;
const TAG_DIGITS = 8;
const RESERVED = [OWNER.name, SYSTEM.name];

/** A name that a person has had. Replays, quotas and forge logins go by name, so no one else ever gets it. */
export interface NameUse {
  workspace: string;
  name: string;
  /** Null if a token gave the name. */
  identity: Identity | null;
}

/** Someone whom the provider has signed in. */
export interface ProviderPerson {
  identity: Identity;
  /** What the provider calls them. */
  claimed: string;
  /** False if the person may have chosen `claimed` themselves. */
  vouched: boolean;
}

export function sameIdentity(a: Identity | null | undefined, b: Identity): boolean {
  return a?.issuer === b.issuer && a.subject === b.subject;
}

export const folded = (name: string): string =>
  name
    .normalize('NFKD')
    .replaceAll(/[\p{M}\p{Default_Ignorable_Code_Point}]/gu, '')
    .toLowerCase();

export const looksLike = (a: string, b: string): boolean => folded(a) === folded(b);

/** Removes brackets, so that the name cannot pass for a tagged name or for "x (agent of y)". */
function tidied(claimed: string): string {
  const words = claimed
    .normalize('NFKC')
    .replaceAll(/\p{Default_Ignorable_Code_Point}/gu, '')
    .match(/[\p{L}\p{M}\p{N}@._+'-]+/gu);
  return (words ?? []).join(' ').slice(0, MAX_CHARS).toWellFormed().trim();
}

/** The person's name in the workspace, from their first sign-in on. A misleading name gets a unique tag. */
export function nameFor(
  { identity, claimed, vouched }: ProviderPerson,
  workspace: string,
  uses: readonly NameUse[],
  live: readonly Principal[],
): string {
  const own = uses.filter((use) => sameIdentity(use.identity, identity));
  const settled = own.find((use) => use.workspace === workspace);
  if (settled) return settled.name;

  const taken = [
    ...uses.filter((use) => !own.includes(use) && (use.workspace === workspace || use.identity !== null)),
    ...live.filter((other) => other.workspace === workspace),
  ].map(({ name }) => name);
  const name = tidied(claimed);
  // Other alphabets have letters that look like Latin ones.
  const plain = vouched && name === claimed.normalize('NFC').trim() && /^[ -~]+$/.test(folded(name));
  const tag = createHash('sha256').update(`${identity.issuer}\n${identity.subject}`).digest('hex');
  const tagged = (digits: string): string => `${name || 'person'} (${digits})`;
  const choices = [...own.map((use) => use.name), ...(plain ? [name] : []), tagged(tag.slice(0, TAG_DIGITS))];
  return choices.find((choice) => ![...RESERVED, ...taken].some((other) => looksLike(other, choice))) ?? tagged(tag);
}

/** Throws if the name belongs to a person who signs in through the provider, since no token may act in their name. */
export function requireUnclaimed({ name, workspace }: Principal, uses: readonly NameUse[]): void {
  const use = uses.find((each) => each.identity && each.workspace === workspace && looksLike(each.name, name));
  if (!use) return;
  throw invalid(`name: "${use.name}" is a person who signs in through the identity provider. Choose another name.`);
}
