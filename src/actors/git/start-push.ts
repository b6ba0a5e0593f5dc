import type { Question } from '../../protocol/asks.js';
import { errnoOf, messageOf } from '../../protocol/errors.js';
import { SYSTEM } from '../../protocol/principal.js';
import { askAndWait } from '../asks/asking.js';
import { approvalQuestion } from '../asks/decide.js';
import type { Mailbox } from '../rig/mailbox.js';
import type { Rig } from '../rig/rig.js';
import { needsPushApproval, type PushedRef } from './decide.js';

const NAMED_REFS = 8;

function pushQuestion({ openedBy, changedBy, spec }: Rig, refs: readonly PushedRef[]): Question {
  const short = (id: string): string => (/^0+$/.test(id) ? 'nothing' : id.slice(0, 12));
  const changes = refs
    .slice(0, NAMED_REFS)
    .map(({ ref, old_commit, new_commit }) => `${ref.slice(0, 100)} from ${short(old_commit)} to ${short(new_commit)}`);
  const more = refs.length > NAMED_REFS ? ` and ${refs.length - NAMED_REFS} more refs` : '';
  const question = `May the rig push to ${refs[0]?.repository}, and move ${changes.join(', ')}${more}?`;
  return {
    ...approvalQuestion('push', question, openedBy.name),
    reason: `${changedBy.map(({ name }) => name).join(', ')} changed this rig${spec.origin ? ' or one that it was copied from' : ''}, and it would push with your access.`,
  };
}

/** Asks the opener if the push needs approval, and records its start. If it is refused, returns the reason for git to show. */
export async function startPush(
  mailbox: Mailbox,
  refs: readonly PushedRef[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const { rig } = mailbox;
  const ask = needsPushApproval(rig) ? await askAndWait(mailbox, SYSTEM, pushQuestion(rig, refs), signal) : undefined;
  try {
    await mailbox.send({ type: 'StartPush', refs, approved: ask?.answer === 'yes' });
    return undefined;
  } catch (error) {
    if (errnoOf(error) === 'forbidden') return messageOf(error);
    throw error;
  }
}
