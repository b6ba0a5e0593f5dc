import type { Scope } from '../../events/store/store.js';
import type { Quota } from '../../protocol/admin.js';
import type { RigyardError } from '../../protocol/errors.js';
import { type QuotaUse, quotaRefusal } from '../capacity/quotas.js';

/** What a rig reserves until it is over. */
export interface ClaimRequest extends Scope, QuotaUse {
  rig: string;
  key: string | null;
}

/** The right to write a rig's streams. It lasts as long as its host sends heartbeats. */
export interface Lease {
  rig: string;
  epoch: number;
  /** The name of the dead host that ran the rig. The holder of such a lease only records the rig's end. */
  lostBy: string | null;
}

export type HeldClaim = ClaimRequest & Lease & { host: string };

export interface Terms {
  budgetBytes: number;
  quotas: readonly Quota[];
  /** How many such rigs must fit the quotas, with this one. */
  count: number;
  /** Rigs that are on their way out, and so count against no quota. */
  ending: readonly string[];
  /** The other hosts that could have this rig. It belongs with its conversation, if that is on one of them. */
  among: readonly string[];
}

export type Denial =
  | { kind: 'taken'; rig: string; host: string }
  | { kind: 'elsewhere'; host: string }
  | { kind: 'over'; refusal: RigyardError }
  | { kind: 'short'; missingBytes: number };

/** `previous` is the last rig that had the key. */
export type Claim = { kind: 'granted'; epoch: number; previous: string | null } | Denial;

/** Decides what spans rigs, and so cannot be read from a projection, which may lag. Each host has its own instance. */
export interface Claims {
  /** Grants it unless `denialOf` has a reason not to, with no other claim granted in between. */
  claim(stake: ClaimRequest, terms: Terms): Promise<Claim>;
  /** Gives a hibernated rig's claim its memory back, unless `denialOf` has a reason not to, with no other claim granted in between. */
  reserveMemory(stake: ClaimRequest, terms: Terms): Promise<Denial | undefined>;
  /** The rig keeps its slot, and its place in the quotas of rigs. */
  releaseMemory(rig: string): Promise<void>;
  /** A lasting rig's claim stays with its host while that is down. No other host then ends the rig. */
  setLasting(rig: string, lasting: boolean): Promise<void>;
  /** Gives this host's claim to another, unless the rig has memory reserved. This host's appends then fail. */
  transfer(rig: string, host: string): Promise<void>;
  /** Does nothing if another host holds the claim. */
  release(rig: string): Promise<void>;
  /** Raises the epoch of all this host's claims, or of one rig's. The previous writer's appends then fail. */
  takeOver(rig?: string): Promise<Lease[]>;
  get(rig: string): Promise<HeldClaim | undefined>;
  /** The claims of all hosts. */
  all(): Promise<HeldClaim[]>;
}

export function bytesOn(host: string, held: readonly HeldClaim[]): number {
  return held.reduce((sum, each) => (each.host === host && each.lostBy === null ? sum + each.memoryBytes : sum), 0);
}

/** The hosts that have rigs of that conversation. */
export function hostsOf({ workspace, conversation }: Scope, held: readonly HeldClaim[]): string[] {
  if (conversation === null) return [];
  return held
    .filter((each) => each.workspace === workspace && each.conversation === conversation && each.lostBy === null)
    .map(({ host }) => host);
}

export function overQuota(
  stake: Scope & QuotaUse,
  { quotas, count, ending }: Pick<Terms, 'quotas' | 'count' | 'ending'>,
  held: readonly HeldClaim[],
): RigyardError | undefined {
  const live = held.filter(
    ({ rig, workspace, lostBy }) => workspace === stake.workspace && lostBy === null && !ending.includes(rig),
  );
  return quotaRefusal(quotas, live, stake, count);
}

/** One rig for a key, a conversation on one host, each person within their quota, and each host within its budget. */
export function denialOf(
  host: string,
  stake: ClaimRequest,
  terms: Terms,
  all: readonly HeldClaim[],
): Denial | undefined {
  const held = all.filter(({ rig }) => rig !== stake.rig);
  const holder = stake.key === null ? undefined : held.find(({ key }) => key === stake.key);
  if (holder) return { kind: 'taken', rig: holder.rig, host: holder.host };
  const homes = hostsOf(stake, held);
  const home = homes.includes(host) ? undefined : homes.find((each) => terms.among.includes(each));
  if (home) return { kind: 'elsewhere', host: home };
  const refusal = overQuota(stake, terms, held);
  if (refusal) return { kind: 'over', refusal };
  const missingBytes = bytesOn(host, held) + stake.memoryBytes - terms.budgetBytes;
  return missingBytes > 0 ? { kind: 'short', missingBytes } : undefined;
}
