import { setTimeout as sleep } from 'node:timers/promises';
import type { Pair } from '../../shared/picture/scaling.js';
import type { Outcome } from '../replies.js';
import type { Inputs } from '../wire.js';
import { BUTTONS, WHEEL } from './input-devices.js';
import { chordsOf } from './keysyms.js';
import type { Step, Steps } from './steps.js';

/** GTK takes two presses within 400 ms and 5 pixels for a double click, and Chromium within 500. */
const DOUBLE_CLICK = { ms: 520, pixels: 6 };
const GLIDE = { moves: 6, ms: 15 };

const heldIn = ({ text, key }: { text?: string; key?: string }): number[] =>
  [text, key].flatMap((names) => (names ? chordsOf(names).flat() : []));

function marked({ desktop }: Step, ...points: Pair[]): Outcome {
  const { width, height } = desktop.display.size;
  return { marks: { points, viewport: [width, height] } };
}

/** A program starts a drag, and finds its target, only from several moves that it has had time for. */
async function glide({ desktop, signal }: Step, [toX, toY]: Pair): Promise<void> {
  const [x, y] = await desktop.devices.position();
  for (let move = 1; move <= GLIDE.moves; move++) {
    const share = (move / GLIDE.moves) ** 2;
    desktop.devices.move([Math.round(x + (toX - x) * share), Math.round(y + (toY - y) * share)]);
    await sleep(GLIDE.ms * desktop.session.pace, undefined, { signal });
    await desktop.windows.caughtUp();
  }
  desktop.devices.move([toX, toY]);
  await sleep(4 * GLIDE.ms * desktop.session.pace, undefined, { signal });
}

/** With no coordinate, the pointer stays where it is. */
async function moveTo(step: Step, coordinate: number[] | undefined): Promise<Pair> {
  const { devices } = step.desktop;
  if (!coordinate) return devices.position();
  const point = step.onScreen(coordinate);
  if (devices.holdsButton) await glide(step, point);
  else devices.move(point);
  return point;
}

/** Two actions are two clicks, however quickly they come. */
async function readyToPress(step: Step, coordinate: number[] | undefined): Promise<Pair> {
  const { desktop, signal } = step;
  const point = await moveTo(step, coordinate);
  const last = desktop.lastPress;
  if (point.every((at, axis) => Math.abs(at - (last.point[axis] ?? 0)) <= DOUBLE_CLICK.pixels))
    await sleep(Math.max(0, last.at + DOUBLE_CLICK.ms - performance.now()), undefined, { signal });
  desktop.notePress(point);
  return point;
}

function clicking(button: number, count: number) {
  return (input: Inputs['left_click'], step: Step): Promise<Outcome> =>
    step.withInput(async () => {
      const { devices } = step.desktop;
      const held = heldIn(input);
      devices.release();
      const point = await readyToPress(step, input.coordinate);
      await devices.holding(held, () => devices.click(button, count));
      return marked(step, point);
    });
}

type Names = `${'left' | 'right' | 'middle' | 'double' | 'triple'}_click` | `left_mouse_${'down' | 'up'}`;

export const pointerSteps: Steps<Names | 'cursor_position' | 'mouse_move' | 'left_click_drag' | 'scroll'> = {
  cursor_position: async (_input, step) => ({ coordinate: step.inStill(await step.desktop.devices.position()) }),
  mouse_move: ({ coordinate }, step) => step.withInput(() => moveTo(step, coordinate).then(() => {})),
  left_click: clicking(BUTTONS.left, 1),
  right_click: clicking(BUTTONS.right, 1),
  middle_click: clicking(BUTTONS.middle, 1),
  double_click: clicking(BUTTONS.left, 2),
  triple_click: clicking(BUTTONS.left, 3),

  left_mouse_down: ({ coordinate }, step) =>
    step.withInput(async () => {
      const point = await readyToPress(step, coordinate);
      await step.desktop.devices.buttonDown(BUTTONS.left);
      return marked(step, point);
    }),

  left_mouse_up: ({ coordinate }, step) =>
    step.withInput(async () => {
      const point = await moveTo(step, coordinate);
      step.desktop.devices.buttonUp(BUTTONS.left);
      return marked(step, point);
    }),

  left_click_drag: (input, step) =>
    step.withInput(async () => {
      const { devices, windows } = step.desktop;
      const held = heldIn(input);
      const end = step.onScreen(input.coordinate);
      devices.release();
      const start = await readyToPress(step, input.start_coordinate);
      await devices.holding(held, async () => {
        await devices.buttonDown(BUTTONS.left);
        await windows
          .caughtUp()
          .then(() => glide(step, end))
          .finally(() => devices.buttonUp(BUTTONS.left));
      });
      return marked(step, start, end);
    }),

  scroll: (input, step) =>
    step.withInput(async () => {
      const { devices } = step.desktop;
      const held = heldIn(input);
      await moveTo(step, input.coordinate);
      await devices.holding(held, () => devices.click(WHEEL[input.scroll_direction], input.scroll_amount));
    }),
};
