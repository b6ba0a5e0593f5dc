// The desktop's driver. It runs inside the guest's agent, and speaks X11 itself: no program starts for an action.
import { Sound } from '../../shared/driver/sound.js';
import { AbortScope, type LinkStream, type StartDriver } from '../../../plugin/guest-side.js';
import { Fault } from '../faults.js';
import type { DriverRequest, StepName, StepReply, StepRequest, TilesHead } from '../wire.js';
import { windowSteps } from './window-steps.js';
import { clipboardSteps } from './clipboard-steps.js';
import { Desktop } from './desktop.js';
import { saveDrop } from './drops.js';
import { pointerSteps } from './pointer-steps.js';
import { Session } from './session.js';
import { trustServer } from './settings.js';
import { noteScreenshot, Step, type Steps } from './steps.js';
import { keyboardSteps } from './keyboard-steps.js';
import { serveViewer } from './viewer.js';
import { warmUp } from './warm-up.js';

const STEPS: Steps<StepName> = { ...pointerSteps, ...keyboardSteps, ...windowSteps, ...clipboardSteps };

async function runStep<Name extends StepName>(
  desktop: Desktop,
  { action, input, reader, settles }: StepRequest<Name>,
  closed: AbortSignal,
): Promise<StepReply> {
  using scope = new AbortScope(closed, desktop.x.ended);
  try {
    const outcome = await STEPS[action](input, new Step(desktop, reader, scope.signal));
    return { outcome: { ...outcome, restless: settles && !(await desktop.settle(scope.signal)) } };
  } catch (error) {
    const fault = desktop.x.ended.aborted ? new Fault('exited') : error;
    if (!(fault instanceof Fault)) throw fault;
    return { fault: { code: fault.code, detail: fault.message } };
  }
}

async function sendTiles(
  desktop: Desktop,
  since: number,
  reader: string | undefined,
  stream: LinkStream,
): Promise<void> {
  const pointer = await desktop.devices.position();
  const { size, version, tiles } = await desktop.tiles.since(since);
  const { layout } = desktop.display;
  if (reader !== undefined) noteScreenshot(reader, layout);
  const sizes = tiles.map(({ index, packed }) => ({ index, bytes: packed.length }));
  await stream.sendMessage({ ...size, version, layout, pointer, tiles: sizes } satisfies TilesHead);
  await stream.send(Buffer.concat(tiles.map(({ packed }) => packed)));
}

export const start: StartDriver = (host) => {
  const session = new Session(host);
  const sound = new Sound(host);
  let prepared: Promise<void> | undefined;
  let running: Promise<Desktop> | undefined;

  /** After a crash, it starts again. */
  function current(): Promise<Desktop> {
    if (running) return running;
    const forget = (): void => void (running = undefined);
    running = (prepared ??= session.prepare()).then(() => Desktop.start(session));
    running.then(({ x }) => x.ended.addEventListener('abort', forget), forget);
    return running;
  }

  return async (request: DriverRequest, stream) => {
    if ('pace' in request) session.pace = request.pace;
    if (request.op === 'save') return saveDrop(request.name, stream);
    const desktop = await current();
    switch (request.op) {
      case 'warm':
        return warmUp(desktop, stream.closed).then(() => ({}));
      case 'begin':
        trustServer(host.folder);
        return {};
      case 'step':
        return runStep(desktop, request, stream.closed);
      case 'tiles':
        return sendTiles(desktop, request.since, request.reader, stream).catch(async (error: unknown) => {
          if (!desktop.x.ended.aborted) throw error;
          return sendTiles(await current(), request.since, request.reader, stream);
        });
      case 'change':
        return desktop.tiles.changeAfter(request.since, stream.closed).then(() => ({}));
      case 'view':
        return serveViewer(stream, current, session.hasSound ? sound : undefined);
    }
  };
};
