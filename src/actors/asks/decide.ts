import type { RigEvent } from '../../events/streams.js';
import { type AskInfo, EGRESS_MEANINGS, filterChoices, matchChoice, type Question } from '../../protocol/asks.js';
import { RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { type Author, authorOf, type Principal, SYSTEM } from '../../protocol/principal.js';
import { may, rightRefusal } from '../../protocol/rights.js';
import { goneError } from '../access/permissions.js';
import { type Decision, NOTHING, record, refuse } from '../rig/decision.js';
import { isLive, type Rig } from '../rig/rig.js';

export function pendingAsks({ asks }: Rig): AskInfo[] {
  return asks.filter(({ state }) => state === 'pending');
}

/** Whether it serves only the work that opened it, and so ends with the server. */
export const isAwaited = ({ topic }: Question): boolean => topic === 'push' || topic === 'policy' || topic === 'plugin';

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

/** A pending ask that puts the same question. One that some work waits on needs an answer of its own. */
export function twinOf(rig: Rig, wanted: Question): AskInfo | undefined {
  const gist = ({ topic, question, choices, allow }: Question): string =>
    JSON.stringify([topic, topic === 'egress' ? allow.toSorted() : question, choices]);
  return isAwaited(wanted) ? undefined : pendingAsks(rig).find((ask) => gist(ask) === gist(wanted));
}

export function decideAsk(rig: Rig, asker: Author, ask_id: string, question: Question): Decision {
  if (!isLive(rig.state)) return refuse(goneError(rig));
  if (twinOf(rig, question)) return NOTHING;
  if (pendingAsks(rig).length >= LIMITS.pendingAsks) {
    return refuse(new RigyardError('busy', `This rig has ${LIMITS.pendingAsks} asks pending. Wait for an answer.`));
  }
  return record(asker, { type: 'AskOpened', data: { ask_id, ...question } });
}

/** Why the caller may not answer that ask at all. */
function answerRefusal(caller: Principal, { person }: Question): RigyardError | undefined {
  const others = person !== null && person !== caller.name;
  return (
    rightRefusal(caller, 'answer_asks') ??
    (others ? new RigyardError('forbidden', `Only ${person} can answer this ask.`) : undefined)
  );
}

/** Parts a text at its commas, but for those within a choice. */
function partsOf(choices: readonly string[], typed: string): string[] {
  const known = new Set(choices.map((choice) => choice.toLowerCase()));
  const span = Math.max(...choices.map((choice) => choice.split(',').length));
  const parts: string[] = [];
  for (const pieces = typed.split(','); pieces.length > 0; ) {
    const last = pieces.slice(0, span).findLastIndex((_, index) =>
      known.has(
        pieces
          .slice(0, index + 1)
          .join()
          .trim()
          .toLowerCase(),
      ),
    );
    parts.push(pieces.splice(0, Math.max(last, 0) + 1).join());
  }
  return parts.filter((part) => part.trim() !== '');
}

function pickedIn({ choices, several }: Question, typed: string[]): string[] {
  if (!several && typed.length !== 1) throw new RigyardError('invalid', 'answer: this ask takes one answer.');
  if (!choices) return typed;
  const words = several ? typed.flatMap((each) => partsOf(choices, each)) : typed;
  const picked = words.map((word) => {
    const choice = matchChoice(choices, word);
    if (choice !== undefined) return choice;
    const near = filterChoices(choices, word);
    const shown = LIMITS.askChoices;
    const listed = near.length > 0 && choices.length > shown ? near : choices;
    const more = listed.length > shown ? `, and ${listed.length - shown} more` : '';
    throw new RigyardError('invalid', `answer: expected one of ${listed.slice(0, shown).join(', ')}${more}`);
  });
  return choices.filter((choice) => picked.includes(choice));
}

/** The ask, and the answer in its one spelling. Throws unless this would be the first answer. */
export function checkAnswer(rig: Rig, caller: Principal, id: string, typed: string[]): AskInfo & { answer: string } {
  const ask = rig.asks.find((each) => each.id === id);
  if (!ask) throw new RigyardError('not_found', 'This rig has no such ask. `rigyard asks` lists those that wait.');
  const refusal = answerRefusal(caller, ask);
  if (refusal) throw refusal;
  if (ask.state !== 'pending') {
    const how = ask.answered_by ? `${ask.answered_by.name} has answered it already: ${ask.answer}` : 'It has closed';
    throw new RigyardError('ask_settled', `This ask no longer waits. ${how}.`);
  }
  const picked = pickedIn(ask, typed);
  const answer = picked.join(', ');
  if (ask.topic === 'egress' && answer === 'always' && !may(caller, 'set_workspace_rules')) {
    throw new RigyardError(
      'forbidden',
      'Only an admin can allow a host for the whole workspace. Choose another answer.',
    );
  }
  return { ...ask, answer, picked: ask.several && picked };
}

export function decideAnswer(rig: Rig, caller: Principal, ask_id: string, typed: string[]): Decision {
  const { topic, allow, answer, picked } = checkAnswer(rig, caller, ask_id, typed);
  const rules: RigEvent[] =
    topic === 'egress' && answer === 'once'
      ? [{ type: 'EgressRulesSet', data: { allow: [...new Set([...rig.allow, ...allow])] } }]
      : [];
  return record(authorOf(caller), { type: 'AskAnswered', data: { ask_id, answer, picked } }, ...rules);
}

export function decideWithdrawal(rig: Rig, ask_id: string): Decision {
  const pending = pendingAsks(rig).some(({ id }) => id === ask_id);
  return pending ? record(SYSTEM, { type: 'AskClosed', data: { ask_id, reason: 'withdrawn' } }) : NOTHING;
}
