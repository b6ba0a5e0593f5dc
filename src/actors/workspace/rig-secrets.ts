import type { SecretInfo } from '../../protocol/credentials.js';
import { personOf } from '../../protocol/principal.js';
import type { Rig } from '../rig/rig.js';

/** A stored secret, and the person who set it. */
export type StoredSecret = SecretInfo & { person: string };

export type SecretId = Pick<SecretInfo, 'name' | 'rig'>;

/** A rig that is about to be opened has no id yet. */
export type SecretHolder = Pick<Rig, 'openedBy'> & { id?: string; spec: Pick<Rig['spec'], 'origin'> };

export const isSameSecret = (a: SecretId, b: SecretId): boolean => a.name === b.name && a.rig === b.rig;

export const secretInfoOf = ({ person: _person, ...secret }: StoredSecret): SecretInfo => secret;

/** The rigs whose secrets this one has, nearest first. The programs in a fork hold its parent's placeholders. */
function lineOf({ id, spec: { origin } }: SecretHolder): (string | undefined)[] {
  return origin?.family ? [id, origin.rig, origin.family.rig] : [id];
}

/** Whether a secret is bound to that rig, or to one that the same person has forked it from. */
export function isBoundTo(secret: StoredSecret, rig: SecretHolder): boolean {
  return secret.rig !== undefined && lineOf(rig).includes(secret.rig) && secret.person === personOf(rig.openedBy);
}

/** All the secrets of a rig. Of two with one name, the later gives the variable its value, so the nearest comes last. */
export function secretsOf(rig: SecretHolder, stored: readonly StoredSecret[]): SecretInfo[] {
  const line = lineOf(rig);
  const bound = stored.filter((secret) => isBoundTo(secret, rig));
  bound.sort((a, b) => line.indexOf(b.rig) - line.indexOf(a.rig));
  return [...stored.filter((secret) => secret.rig === undefined), ...bound].map(secretInfoOf);
}
