import { AbortScope } from '../protocol/abort.js';
import { APPROVAL_ANSWERS, type Question } from '../protocol/asks.js';
import { OWNER } from './access-decider.js';
import { askAndWait } from './asking.js';
import type { Mailbox } from './mailbox.js';
import type { Clock, ReportStage } from './ports.js';

const PATIENCE_MS = 10 * 60_000;

/** Waits for the owner to confirm a rig that is not enclosed. Throws unless they do. */
export async function confirmOnHost(
  mailbox: Mailbox,
  clock: Clock,
  report: ReportStage,
  ending: AbortSignal,
): Promise<void> {
  const { openedBy, openedAt, asks } = mailbox.rig;
  const question: Question = {
    topic: 'native',
    question: `May ${openedBy.name} have a shell on the host? It is not enclosed: it has all the server's files and network.`,
    reason: null,
    choices: [...APPROVAL_ANSWERS],
    allow: [],
    person: OWNER.name,
  };
  report('waiting for the owner to confirm, with `rigyard asks`');
  using patience = new AbortScope(ending);
  const cancel = clock.at(openedAt + PATIENCE_MS, () => patience.abort(undefined));
  // A server may have stopped between the answer and the boot.
  const answer =
    asks.find(({ topic }) => topic === 'native')?.answer ??
    (await askAndWait(mailbox, openedBy, question, patience.signal));
  cancel();
  if (answer === 'yes') return;
  throw new Error(`The owner ${answer ? 'declined' : 'did not confirm'} a shell on the host.`);
}
