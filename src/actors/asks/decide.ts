import type { RigEvent, RigEventData } from '../../events/streams.js';
import { APPROVAL_ANSWERS, type AskInfo, EGRESS_MEANINGS, isForRules, type Question } from '../../protocol/asks.js';
import { forbidden, invalid, RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { type Author, authorOf, type Principal, SYSTEM } from '../../protocol/principal.js';
import { may, requireRight } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import { requireLive } from '../access/permissions.js';
import { changedRules } from '../egress/rule-set.js';
import { type Decision, NOTHING, record } from '../rig/decision.js';
import type { Rig } from '../rig/rig.js';
import { pickedIn, withoutDuration } from './answers.js';

export function pendingAsks({ asks }: Rig): AskInfo[] {
  return asks.filter(({ state }) => state === 'pending');
}

/** Whether the ask serves only the work that waits on it, and so ends when the server stops. */
export const isAwaited = ({ topic }: Question): boolean => ['push', 'request', 'policy', 'plugin'].includes(topic);

export function askForHosts(rig: Rig, allow: readonly string[], reason: string): Question {
  return {
    topic: 'egress',
    question: `May the rig reach ${allow.join(', ')}?`,
    reason,
    choices: Object.keys(EGRESS_MEANINGS).filter((answer) => answer !== 'conversation' || rig.conversation !== null),
    allow: [...allow],
    person: null,
  };
}

/** `request` is a method and an address. Without a rule that would allow it, the person can allow only that request. */
export function askForRequest(rig: Rig, request: string, rule: string | null): Question {
  const approval = approvalQuestion('request', `May the rig send ${request}?`, null);
  if (rule === null) return approval;
  return { ...approval, choices: ['yes', ...(askForHosts(rig, [rule], '').choices ?? [])], allow: [rule] };
}

/** A pending ask with the same question. An ask that some work waits on is never shared. */
export function sameAskIn(rig: Rig, wanted: Question): AskInfo | undefined {
  const gist = ({ topic, question, choices, allow }: Question): string =>
    JSON.stringify([topic, topic === 'egress' ? allow.toSorted() : question, choices]);
  return isAwaited(wanted) ? undefined : pendingAsks(rig).find((ask) => gist(ask) === gist(wanted));
}

export function approvalQuestion(topic: Question['topic'], question: string, person: string | null): Question {
  return { topic, question, reason: null, choices: [...APPROVAL_ANSWERS], allow: [], person };
}

export function closeAsks(asks: readonly AskInfo[], reason: RigEventData<'AskClosed'>['reason']): RigEvent[] {
  return asks.map(({ id }) => ({ type: 'AskClosed', data: { ask_id: id, reason } }));
}

/** The ask, and the answer in its one spelling, with how long its rules last. Throws unless this would be the first answer. */
export function checkAnswer(
  rig: Rig,
  caller: Principal,
  id: string,
  typed: string[],
): AskInfo & { answer: string; forMs?: number } {
  const ask = rig.asks.find((each) => each.id === id);
  if (!ask) throw new RigyardError('not_found', 'This rig has no such ask. `rigyard asks` lists those that wait.');
  requireRight(caller, 'answer_asks');
  if (ask.person !== null && ask.person !== caller.name) throw forbidden(`Only ${ask.person} can answer this ask.`);
  if (ask.state !== 'pending') {
    const how = ask.answered_by ? `${ask.answered_by.name} has answered it already: ${ask.answer}` : 'It has closed';
    throw new RigyardError('ask_settled', `This ask no longer waits. ${how}.`);
  }
  const { words, forMs } = isForRules(ask) ? withoutDuration(typed) : { words: typed, forMs: undefined };
  const picked = pickedIn(ask, words);
  const answer = picked.join(', ');
  if (forMs && (answer === 'yes' || answer === 'no'))
    throw invalid(`answer: ${answer} adds no rule, so it takes no time.`);
  if (isForRules(ask) && answer === 'always' && !may(caller, 'set_workspace_rules')) {
    throw forbidden('Only an admin can allow a host for the whole workspace. Choose another answer.');
  }
  return { ...ask, answer, picked: ask.several && picked, forMs };
}

export interface NewAsk {
  asker: Author;
  id: string;
  question: Question;
  /** It is refused if the rig has this many asks pending. */
  most?: number;
}

export const askDeciders = {
  OpenAsk(rig: Rig, { asker, id, question, most = LIMITS.pendingAsks }: NewAsk): Decision {
    requireLive(rig);
    if (sameAskIn(rig, question)) return NOTHING;
    if (pendingAsks(rig).length >= most)
      throw new RigyardError('busy', `This rig has ${most} asks pending. Wait for an answer.`);
    return record(asker, { type: 'AskOpened', data: { ask_id: id, ...question } });
  },

  /** The answer `once` to an ask for hosts adds them to the rig's own rules. */
  AnswerAsk(
    rig: Rig,
    { caller, id, typed }: { caller: Principal; id: string; typed: string[] },
    now: number,
  ): Decision {
    const { topic, allow, answer, picked, forMs } = checkAnswer(rig, caller, id, typed);
    const expires_at = forMs === undefined ? undefined : isoTime(now + forMs);
    const events: RigEvent[] = [{ type: 'AskAnswered', data: { ask_id: id, answer, picked, expires_at } }];
    if (isForRules({ topic }) && answer === 'once')
      events.push({ type: 'EgressRulesSet', data: changedRules(rig, { add: allow, forMs }, now) });
    return record(authorOf(caller), ...events);
  },

  WithdrawAsk(rig: Rig, { id }: { id: string }): Decision {
    const asks = pendingAsks(rig).filter((ask) => ask.id === id);
    return record(SYSTEM, ...closeAsks(asks, 'withdrawn'));
  },
};
