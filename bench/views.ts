import { setTimeout as sleep } from 'node:timers/promises';
import { amount, type Figure, median, timeMs } from './figures.js';
import { makeHome, serve } from './home.js';

const KEYS = 31;
const QUIET_MS = 400;

/** From a key that a viewer sends, to the next thing that it is shown. */
async function answerMs(
  shown: AsyncIterable<{ type: string }>,
  kind: string,
  press: () => Promise<void>,
): Promise<number> {
  let onShown = (): void => {};
  const reading = (async (): Promise<void> => {
    for await (const { type } of shown) if (type === kind) onShown();
  })();
  // It ends with its rig.
  reading.catch(() => {});
  await sleep(10 * QUIET_MS);
  const times: number[] = [];
  while (times.length < KEYS) {
    times.push(await timeMs(() => Promise.all([new Promise<void>((resolve) => (onShown = resolve)), press()])));
    await sleep(QUIET_MS);
  }
  return median(times);
}

export async function viewFigures(): Promise<Figure[]> {
  using places = makeHome();
  await using server = await serve(places);
  await using shell = await server.yard.open({ surface: 'terminal' }, { onStage: console.error });
  using terminal = await shell.terminal();
  const echoMs = await answerMs(terminal, 'output', () => terminal.write('x'));

  await using desktop = await server.yard.open({ surface: 'computer' }, { onStage: console.error });
  await desktop.act({ action: 'launch', app: 'terminal', screenshot: true });
  using view = await desktop.picture();
  const pictureMs = await answerMs(view, 'picture', () => view.send({ type: 'text', text: 'x' }));
  return [
    amount("a viewer's key, to its echo in a terminal", echoMs, 'ms'),
    amount("a viewer's key, to the next picture of a desktop", pictureMs, 'ms'),
  ];
}
