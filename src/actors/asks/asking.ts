import type { AskInfo, Question } from '../../protocol/asks.js';
import { RigyardError } from '../../protocol/errors.js';
import type { Author } from '../../protocol/principal.js';
import { newId } from '../host/ids.js';
import type { Mailbox } from '../rig/mailbox.js';
import type { Rig } from '../rig/rig.js';
import { sameAskIn } from './decide.js';

export function askIn(rig: Rig, id: string): AskInfo {
  const found = rig.asks.find((ask) => ask.id === id);
  if (!found) throw new RigyardError('not_found', 'This rig has no such ask, or it was settled long ago.');
  const { version: _version, ...info } = found;
  return info;
}

/** Opens an ask, or joins a pending one that puts the same question. `fresh` tells which. */
export async function openAsk(
  mailbox: Mailbox,
  asker: Author,
  wanted: Question,
  most?: number,
): Promise<{ ask: AskInfo; fresh: boolean }> {
  const question = mailbox.masked(wanted);
  const id = newId('ask');
  const rig = await mailbox.send({ type: 'OpenAsk', asker, id, question, most });
  const ask = askIn(rig, sameAskIn(rig, question)?.id ?? id);
  return { ask, fresh: ask.id === id };
}

/** The ask once it is settled, or as it stands when the signal aborts. */
export async function settledAsk(mailbox: Mailbox, id: string, signal: AbortSignal): Promise<AskInfo> {
  await mailbox.until((rig) => askIn(rig, id).state !== 'pending', signal).catch(() => {});
  return askIn(mailbox.rig, id);
}

/** Asks, and waits for the answer. If the signal aborts first, the ask is withdrawn and has none. */
export async function askAndWait(
  mailbox: Mailbox,
  asker: Author,
  question: Question,
  signal: AbortSignal,
  most?: number,
): Promise<AskInfo> {
  const { ask, fresh } = await openAsk(mailbox, asker, question, most);
  await settledAsk(mailbox, ask.id, signal);
  return askIn(fresh ? await mailbox.send({ type: 'WithdrawAsk', id: ask.id }) : mailbox.rig, ask.id);
}
