import { messageOf } from '../../../plugin/guest-side.js';
import type { Outcome } from '../replies.js';
import type { StepName, StepReply, StepRequest } from '../wire.js';
import { clipboardSteps } from './clipboard-steps.js';
import { extractSteps } from './extract.js';
import { Fault, isFault } from '../fault.js';
import { fileSteps } from './files.js';
import { inputSteps } from './input.js';
import { navigationSteps } from './navigation.js';
import type { Reader } from './reader.js';
import { scriptSteps } from './scripts.js';
import type { Session } from './session.js';
import { arrive } from './settle.js';
import type { Steps } from './steps.js';
import { screenshotSteps } from './stills.js';
import { Visit } from './visit.js';

const STEPS: Steps<StepName> = {
  ...navigationSteps,
  ...inputSteps,
  ...extractSteps,
  ...screenshotSteps,
  ...scriptSteps,
  ...fileSteps,
  ...clipboardSteps,
};
const VIEWERS_MS = 2000;
/** A person's own steps act on what their keys and clicks have done, so they wait longer for those. */
const PERSONAL: StepName[] = ['paste', 'copy', 'drop_at'];
const OWN_INPUT_MS = 20_000;
/** Those that leave the page as it is, and so need no new look at it. */
const QUIET: StepName[] = ['extract', 'screenshot', 'tabs', 'clipboard_read', 'clipboard_write'];
/** Those that do without the active page, which may be blocked or waiting for a site. */
const ABOVE_PAGE: StepName[] = [
  ...(Object.keys(navigationSteps) as StepName[]),
  'clipboard_read',
  'clipboard_write',
  'wait_for',
];

function marksOf({ points, session: { viewport } }: Visit): Outcome['marks'] {
  if (points.length === 0) return undefined;
  return {
    points: points.map(({ x, y }) => [Math.round(x), Math.round(y)]),
    viewport: [viewport.width, viewport.height],
  };
}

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
      const isPersonal = PERSONAL.includes(action);
      await visit.until(() => session.busyViewers === 0, isPersonal ? OWN_INPUT_MS : visit.paced(VIEWERS_MS));
      await visit.guard((page) => session.devices.release(page));
      if (isPersonal) await visit.guard(async () => visit.engine.caughtUp?.());
    }
  }
  return { ...(await STEPS[action](input, visit, reader)), marks: marksOf(visit) };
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
  // A wait does not hold up what it may be waiting for.
  const takesTurn = request.action !== 'wait_for';
  if (takesTurn) session.busySteps++;
  session.noteUse('step');
  try {
    return await (takesTurn ? session.inTurn(whole) : whole());
  } catch (error) {
    if (isFault(error, 'crashed', 'hung', 'exited')) reader.skipMishaps();
    return { fault: { code: error instanceof Fault ? error.code : 'failed', detail: messageOf(error).slice(0, 2000) } };
  } finally {
    if (takesTurn) session.busySteps--;
    session.noteUse('step');
  }
}
