import type { RuleSet } from '../../events/egress.js';
import type { ExpiringRule } from '../../protocol/egress.js';
import { invalid } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { isoTime } from '../../protocol/units.js';

/** Either all the rules that a source shall have, or only those that change. */
export type RulesChange =
  { allow: readonly string[] } | { add?: readonly string[]; remove?: readonly string[]; forMs?: number };

export function endOf({ allow_until }: RuleSet, rule: string): number {
  const end = allow_until?.[rule];
  return end === undefined ? Number.POSITIVE_INFINITY : Date.parse(end);
}

export function ruleSetOf(rules: Iterable<string>, endAt: (rule: string) => number): RuleSet {
  const allow = [...new Set(rules)];
  const ends = allow.filter((rule) => Number.isFinite(endAt(rule))).map((rule) => [rule, isoTime(endAt(rule))]);
  return ends.length > 0 ? { allow, allow_until: Object.fromEntries(ends) } : { allow };
}

export function inForce(set: RuleSet, now: number): RuleSet {
  const lasting = set.allow.filter((rule) => endOf(set, rule) > now);
  return ruleSetOf(lasting, (rule) => endOf(set, rule));
}

/** A rule that is added again gets its new time. One that stays when all are replaced keeps its old time. */
export function changedRules(set: RuleSet, change: RulesChange, now: number): RuleSet {
  const before = inForce(set, now);
  if ('allow' in change) return ruleSetOf(change.allow, (rule) => endOf(before, rule));
  const { add = [], remove = [], forMs = Number.POSITIVE_INFINITY } = change;
  const kept = before.allow.filter((rule) => !remove.includes(rule));
  const after = ruleSetOf([...kept, ...add], (rule) => (add.includes(rule) ? now + forMs : endOf(before, rule)));
  if (after.allow.length > Math.max(LIMITS.egressRules, before.allow.length))
    throw invalid(`add: there can be at most ${LIMITS.egressRules} rules. Remove some first.`);
  return after;
}

export function expiringIn({ allow_until = {} }: RuleSet, source: ExpiringRule['source']): ExpiringRule[] {
  return Object.entries(allow_until).map(([rule, expires_at]) => ({ rule, source, expires_at }));
}
