import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '../faults.js';
import type { WindowInfo } from '../replies.js';
import type { Step, Steps } from './steps.js';

/** Less than the minute after which many clients give up. */
const LAUNCH_MS = 40_000;
/** A program that has ended well may have handed over to a running one. */
const HANDOVER_MS = 1000;
const NOT_FOUND_STATUS = 127;
const SAID_CHARS = 2000;

async function describe(step: Step, ids: number[]): Promise<WindowInfo[]> {
  const { windows } = step.desktop;
  const active = await windows.active();
  const each = async (window: number): Promise<WindowInfo[]> => {
    const [names, place] = await Promise.all([windows.namesOf(window), windows.placeOf(window)]);
    if (!place) return [];
    const [x, y] = step.inStill([place.x, place.y]);
    const [width, height] = step.inStill([place.width, place.height]);
    return [{ window, ...names, x, y, width, height, active: window === active, minimized: place.minimized }];
  };
  return (await Promise.all(ids.map(each))).flat();
}

export const windowSteps: Steps<
  'screenshot' | 'zoom' | 'wait' | 'set_display' | 'list_windows' | 'focus_window' | 'launch'
> = {
  async screenshot(_input, { desktop }) {
    await desktop.resized;
  },

  async zoom({ region: [x0 = 0, y0 = 0, x1 = 0, y1 = 0] }, { desktop: { display }, still }) {
    const { size, layout } = display;
    if (x1 > still.width || y1 > still.height)
      throw new Fault('region_outside', `It is ${still.width}x${still.height}.`);
    const x = Math.floor((x0 * size.width) / still.width);
    const y = Math.floor((y0 * size.height) / still.height);
    const right = Math.ceil((x1 * size.width) / still.width);
    const bottom = Math.ceil((y1 * size.height) / still.height);
    return { part: { x, y, width: right - x, height: bottom - y, layout } };
  },

  wait: ({ duration }, { signal }) => sleep(duration * 1000, undefined, { signal }),
  set_display: (size, { desktop, withInput }) => withInput(() => desktop.resize(size)),
  list_windows: async (_input, step) => ({ windows: await describe(step, await step.desktop.windows.ids()) }),

  focus_window: ({ window }, { desktop: { windows }, withInput }) =>
    withInput(async () => {
      if (!(await windows.ids()).includes(window)) throw new Fault('no_window');
      await windows.focus(window);
    }),

  async launch({ app, args }, step) {
    const { desktop, signal } = step;
    const { session, windows } = desktop;
    const before = await windows.ids();
    session.use();
    const child = session.launch(app, args);
    let said = '';
    let opened: number[] = [];
    let giveUpAt = Number.POSITIVE_INFINITY;
    child.stderr?.on('data', (bytes: Buffer) => (said = (said + bytes.toString()).slice(-SAID_CHARS)));
    child.on('error', (error) => (said = error.message));
    const isOver = async (): Promise<boolean> => {
      const status = child.signalCode ?? child.exitCode;
      opened = (await windows.ids()).filter((id) => !before.includes(id));
      if (opened.length > 0) return true;
      if (status === NOT_FOUND_STATUS && said === '') throw new Fault('no_app');
      if (status) throw new Fault('app_failed', said);
      if (status === 0) giveUpAt = Math.min(giveUpAt, performance.now() + HANDOVER_MS * session.pace);
      return performance.now() > giveUpAt;
    };
    await desktop.until(isOver, LAUNCH_MS, signal);
    await windows.caughtUp();
    return { windows: await describe(step, opened) };
  },
};
