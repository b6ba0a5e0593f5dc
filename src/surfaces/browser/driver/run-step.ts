import { messageOf } from '../../../protocol/errors.js';
import type { Outcome } from '../replies.js';
import type { StepName, StepReply, StepRequest } from '../wire.js';
import { extracting } from './extract.js';
import { Fault, isFault } from '../fault.js';
import { filing } from './files.js';
import { inputting } from './input.js';
import { navigating } from './navigation.js';
import type { Reader } from './reader.js';
import { scripting } from './scripts.js';
import type { Session } from './session.js';
import { arrive } from './settle.js';
import type { Steps } from './steps.js';
import { picturing } from './stills.js';
import { Visit } from './visit.js';

const STEPS: Steps<StepName> = { ...navigating, ...inputting, ...extracting, ...picturing, ...scripting, ...filing };
const VIEWERS_MS = 2000;
/** Those that leave the page as it is, and so need no new look at it. */
const QUIET: StepName[] = ['extract', 'screenshot', 'tabs', 'clipboard_read', 'clipboard_write'];
/** Those that do without the active page, which may be blocked or waiting for a site. */
const ABOVE_PAGE: StepName[] = [
  ...(Object.keys(navigating) as StepName[]),
  'clipboard_read',
  'clipboard_write',
  'wait_for',
];

async function perform<Name extends StepName>(
  session: Session,
  reader: Reader,
  { action, input }: StepRequest<Name>,
  signal: AbortSignal,
): Promise<Outcome> {
  signal.throwIfAborted();
  const visit = new Visit(session, await session.ready(action === 'navigate'), signal);
  const readsLog = ['console', 'network'].includes(String(Reflect.get(input, 'kind')));
  if (!ABOVE_PAGE.includes(action) && !readsLog) {
    visit.tab.blocked.throwIfAborted();
    if (visit.tab.phase === 'asked') await arrive(visit);
    // What a person or a dialog has left held down must not become a part of this step.
    if (!QUIET.includes(action)) {
      await visit.until(() => session.busyViewers === 0, visit.paced(VIEWERS_MS));
      await visit.guard((page) => session.hands.release(page));
    }
  }
  return (await STEPS[action](input, visit, reader)) ?? {};
}

export async function runStep(
  session: Session,
  reader: Reader,
  request: StepRequest,
  signal: AbortSignal,
): Promise<StepReply> {
  const whole = async (): Promise<StepReply> => {
    reader.mayScroll = request.mayMutate;
    const outcome = await perform(session, reader, request, signal);
    return { outcome, news: request.reports ? await reader.news(!QUIET.includes(request.action), signal) : undefined };
  };
  try {
    // A wait does not hold up what it may be waiting for.
    return await (request.action === 'wait_for' ? whole() : session.inTurn(whole));
  } catch (error) {
    if (isFault(error, 'crashed', 'hung', 'exited')) reader.skipMishaps();
    return { fault: { code: error instanceof Fault ? error.code : 'failed', detail: messageOf(error).slice(0, 2000) } };
  }
}
