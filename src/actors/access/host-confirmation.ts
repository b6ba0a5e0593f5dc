import type { ConfiguredSurface } from '../../plugin/surface.js';
import { AbortScope } from '../../protocol/abort.js';
import type { Question } from '../../protocol/asks.js';
import { forbidden, RigyardError } from '../../protocol/errors.js';
import { type Author, authorOf, describeAuthor, type Principal, sameAuthor } from '../../protocol/principal.js';
import { may, rightRefusal } from '../../protocol/rights.js';
import { askAndWait, openAsk } from '../asks/asking.js';
import { approvalQuestion } from '../asks/decide.js';
import type { Clock } from '../host/clock.js';
import type { ReportStage } from '../host/machine.js';
import type { Mailbox } from '../rig/mailbox.js';
import type { Rig } from '../rig/rig.js';
import { OWNER } from './owner.js';

const PATIENCE_MS = 10 * 60_000;

/** For something that runs on the host, which only the owner can allow. */
export const hostQuestion = (by: Author, what: string): Question =>
  approvalQuestion('native', `May ${describeAuthor(by)} ${what}`, OWNER.name);

function phoneQuestion({ spec: { surface, device } }: Rig, by: Author): Question {
  const name = describeAuthor(by);
  if (device?.physical) {
    const question = `May ${name} use the physical phone ${device.name}? What is done on it is real, and stays.`;
    return approvalQuestion('phone', question, OWNER.name);
  }
  const phone = device?.own_instance
    ? `a new ${surface} phone, whose state is thrown away`
    : `${device?.name ?? 'a running emulator'} (${surface}), which keeps what is done on it`;
  const question = `May ${name} use ${phone}? It is not enclosed: it has the host's network, with no egress rules.`;
  return approvalQuestion('phone', question, null);
}

/** Whether the caller needs no ask for such a phone. */
export function isGrantedPhone(
  caller: Principal,
  { definition, devices }: ConfiguredSurface,
  physical: boolean,
): boolean {
  if (physical) return may(caller, 'use_host_devices');
  return caller.kind === 'person' || Boolean(devices?.allowsAgents || caller.phones?.includes(definition.name));
}

function answerTo(mailbox: Mailbox, wanted: Question): string | null | undefined {
  const { topic, question } = mailbox.masked(wanted);
  return mailbox.rig.asks.findLast((ask) => ask.topic === topic && ask.question === question)?.answer;
}

/** Waits for a person to confirm a rig that is not enclosed. Throws unless they do. */
export async function confirmOnHost(
  mailbox: Mailbox,
  clock: Clock,
  report: ReportStage,
  ending: AbortSignal,
): Promise<void> {
  const { rig } = mailbox;
  const { openedBy, openedAt, spec } = rig;
  if (spec.device?.granted) return;
  const question = spec.device
    ? phoneQuestion(rig, openedBy)
    : hostQuestion(
        openedBy,
        "have a shell on the host? It is not enclosed: it has all the server's files and network.",
      );
  const who = question.person === null ? 'person' : 'owner';
  report(`waiting for the ${who} to confirm, with \`rigyard asks\``);
  using patience = new AbortScope(ending);
  const cancel = clock.at(openedAt + PATIENCE_MS, () => patience.abort(undefined));
  // A server may have stopped between the answer and the boot.
  const answer = answerTo(mailbox, question) ?? (await askAndWait(mailbox, openedBy, question, patience.signal)).answer;
  cancel();
  if (answer === 'yes') return;
  throw new Error(
    `The ${who} ${answer ? 'declined' : 'did not confirm'} ${spec.device ? 'the use of a phone' : 'a shell on the host'}.`,
  );
}

/** Throws unless the question has been answered with yes in this rig. It is put to a person if it has no answer. */
export async function requireYes(mailbox: Mailbox, asker: Author, question: Question): Promise<void> {
  const answer = answerTo(mailbox, question);
  if (answer === 'yes') return;
  const who = question.person === null ? 'person' : 'owner';
  if (answer) throw forbidden(`The ${who} has declined this, for as long as this rig lasts.`);
  const { ask } = await openAsk(mailbox, asker, question);
  throw new RigyardError(
    'unavailable',
    `Nothing was done yet: ${ask.id} waits for the ${who} to confirm, in the console or with \`rigyard asks\`. Then make the same call again.`,
  );
}

/** Why a caller who did not open a phone's rig may not use it. Joining takes the same permission as opening. */
export async function phoneRefusal(
  { mailbox, surface }: { mailbox: Mailbox; surface: ConfiguredSurface },
  caller: Principal,
): Promise<RigyardError | undefined> {
  const { rig } = mailbox;
  const by = authorOf(caller);
  const { device } = rig.spec;
  if (!device || sameAuthor(rig.openedBy, by) || isGrantedPhone(caller, surface, device.physical)) return undefined;
  // An agent's person can always watch its phone and take over.
  if (caller.kind === 'person' && caller.name === rig.openedBy.person) return undefined;
  try {
    return (
      rightRefusal(caller, 'change_rigs') ??
      (await requireYes(mailbox, by, phoneQuestion(rig, by)).then(() => undefined))
    );
  } catch (error) {
    if (error instanceof RigyardError) return error;
    throw error;
  }
}
