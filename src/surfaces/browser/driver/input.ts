import { chordOf, type Key, keyNamed } from '../../shared/picture/keys.js';
import { Fault, orDialog } from '../fault.js';
import type { Target } from '../inputs.js';
import type { Point } from '../page-api.js';
import type { Outcome } from '../replies.js';
import type { Place } from './documents.js';
import type { Button } from './engine.js';
import type { Reader } from './reader.js';
import { andSettle } from './settle.js';
import type { Steps } from './steps.js';
import { aimAt, elementOf, focusOf, isGiven } from './targets.js';
import { unlessGone, type Visit } from './visit.js';

const MOVES: Record<string, string> = { '\n': 'Enter', '\t': 'Tab' };
const DRAG_STEPS = 5;
/** A drag starts only once the pointer has gone some way. */
const DRAG_START_PIXELS = 12;

export function press(visit: Visit, name: string): Promise<void> {
  return visit.guard((page) => visit.session.devices.press(page, chordOf(name) ?? []));
}

/** Where the pointer is. */
export function clickHere(visit: Visit, button: Button = 'left', count = 1, modifiers: Key[] = []): Promise<void> {
  const { devices } = visit.session;
  visit.points.push(devices.at);
  return visit.guard(async (page) => {
    for (const key of modifiers) await devices.key(page, 'down', key);
    for (let click = 1; click <= count; click++) {
      await devices.button(page, 'down', button, click);
      await devices.button(page, 'up', button, click);
    }
    await visit.engine.caughtUp?.();
    await devices.release(page);
  });
}

async function fillOne(
  visit: Visit,
  reader: Reader,
  { text, ...target }: Target & { text: string },
  isLast: boolean,
): Promise<{ doc: Place; isPlain: boolean }> {
  const { doc, ref } = await aimAt(visit, reader, target, { enabled: true, moves: false });
  const filled = { doc, isPlain: false };
  const finish = async (): Promise<void> => {
    const { plan, isPlain } = await visit.call(doc, 'beginFill', ref, text);
    filled.isPlain = isPlain;
    if (plan === 'click') await aimAt(visit, reader, target).then(() => clickHere(visit));
    if (plan === 'click' || plan === 'nothing') return;
    // In a rich editor a line break is a key. Enter alone might send a message.
    const pieces = plan === 'insert' ? [text.replaceAll('\r\n', '\n')] : text.split(/\r?\n/);
    for (const [index, piece] of pieces.entries()) {
      if (index > 0) await press(visit, 'shift+Enter');
      if (piece !== '') await visit.guard((page) => visit.engine.insertText(page, piece));
      else if (index === 0) await press(visit, 'Delete');
    }
    await visit.guard(async () => visit.engine.caughtUp?.());
  };
  await (isLast ? orDialog(finish()) : finish());
  return filled;
}

async function fillAll(
  visit: Visit,
  reader: Reader,
  fields: (Target & { text: string })[],
  submit = false,
): Promise<Outcome> {
  const plain: boolean[] = [];
  await andSettle(visit, async () => {
    let place: Place | undefined;
    for (const [index, field] of fields.entries()) {
      const { doc, isPlain } = await fillOne(visit, reader, field, index === fields.length - 1 && !submit).catch(
        (error: unknown) => {
          if (error instanceof Fault && fields.length > 1)
            error.message = `fields.${index}, after those before it were filled. ${error.message}`;
          throw error;
        },
      );
      place = doc;
      plain.push(isPlain);
    }
    if (submit) await orDialog(press(visit, 'Enter'));
    return place;
  });
  return { plain };
}

/** Tells whether all of it went to fields that hold no secret. A Tab, an Enter or a script moves the focus midway. */
async function typeHere(visit: Visit, text: string): Promise<boolean> {
  const pieces = text.replaceAll(/\r\n?/g, '\n').match(/[ -~\n\t]|[^ -~\n\t]+/gu) ?? [];
  const isMove = (piece = '\t'): boolean => piece in MOVES;
  let isPlain = true;
  const check = async (): Promise<void> => {
    // If the page cannot say, it stays false.
    if (!isPlain) return;
    isPlain = false;
    await visit.guard(async () => visit.engine.caughtUp?.());
    isPlain = (await unlessGone(focusOf(visit)))?.isPlain ?? false;
  };
  for (const [index, piece] of pieces.entries()) {
    if (isMove(pieces[index - 1]) !== isMove(piece)) await check();
    const name = MOVES[piece] ?? (/^[ -~]$/.test(piece) ? piece : undefined);
    const typing = name ? press(visit, name) : visit.guard((page) => visit.engine.insertText(page, piece));
    await (index === pieces.length - 1 ? orDialog(typing) : typing);
  }
  if (!isMove(pieces.at(-1))) await orDialog(check());
  return isPlain;
}

type Names = 'click' | 'hover' | 'drag' | 'fill' | 'fill_form' | 'select' | 'type' | 'key' | 'scroll';

export const inputSteps: Steps<Names> = {
  async click({ button, count, modifiers, timeout_ms, ...target }, visit, reader) {
    const { doc } = await aimAt(visit, reader, target, { enabled: true, ms: timeout_ms });
    const keys = modifiers.flatMap((name) => keyNamed(name) ?? []);
    await andSettle(visit, () => orDialog(clickHere(visit, button, count, keys)).then(() => doc));
  },

  hover: (target, visit, reader) => andSettle(visit, async () => (await aimAt(visit, reader, target)).doc),

  drag: ({ to_ref, to_selector, to_coordinate, ...source }, visit, reader) =>
    andSettle(visit, async () => {
      const { devices } = visit.session;
      const goal = { ref: to_ref, selector: to_selector, coordinate: to_coordinate };
      // A goal that does not exist must not leave the source half moved.
      await visit.retry(() => elementOf(visit, reader, goal).then(({ doc, ref }) => visit.call(doc, 'describe', ref)));
      const { point: from } = await aimAt(visit, reader, source);
      const glide = (point: Point): Promise<unknown> =>
        visit.guard((page) => devices.move(page, point)).then(() => unlessGone(visit.call(visit.top, 'quiet', 1)));
      await visit.guard((page) => devices.button(page, 'down', 'left'));
      try {
        const way = from.x > DRAG_START_PIXELS ? -1 : 1;
        for (const share of [0.3, 1]) await glide({ x: from.x + way * share * DRAG_START_PIXELS, y: from.y });
        const { doc, point: to } = await aimAt(visit, reader, goal, { moves: false });
        visit.points.push(from, to);
        for (let step = 1; step <= DRAG_STEPS; step++) {
          await glide({
            x: from.x + ((to.x - from.x) * step) / DRAG_STEPS,
            y: from.y + ((to.y - from.y) * step) / DRAG_STEPS,
          });
        }
        // A drop counts only after the target has seen the drag pass over it.
        for (const x of [to.x + 1, to.x]) await glide({ x, y: to.y });
        return doc;
      } finally {
        await orDialog(visit.guard((page) => devices.release(page)));
      }
    }),

  fill: ({ submit, ...field }, visit, reader) => fillAll(visit, reader, [field], submit),
  fill_form: ({ fields, submit }, visit, reader) => fillAll(visit, reader, fields, submit),

  async select({ values, ...target }, visit, reader) {
    const { doc, ref } = await aimAt(visit, reader, target, { enabled: true, moves: false });
    await andSettle(visit, () => orDialog(visit.call(doc, 'choose', ref, values)).then(() => doc));
  },

  async type({ text, submit, ...target }, visit, reader) {
    const plain: boolean[] = [];
    await andSettle(visit, async () => {
      const aimed = isGiven(target)
        ? await aimAt(visit, reader, target, { enabled: true, moves: Boolean(target.coordinate) })
        : undefined;
      if (aimed) await (target.coordinate ? clickHere(visit) : visit.call(aimed.doc, 'focus', aimed.ref));
      plain.push(await typeHere(visit, `${text}${submit ? '\n' : ''}`));
      return aimed?.doc;
    });
    return { plain };
  },

  key: ({ key, count }, visit) =>
    andSettle(visit, async () => {
      for (let done = 1; done < count; done++) await press(visit, key);
      await orDialog(press(visit, key));
      return undefined;
    }),

  async scroll({ delta_x: x, delta_y: y, ...target }, visit, reader) {
    const { devices, viewport } = visit.session;
    await andSettle(visit, async () => {
      if (x === 0 && y === 0) {
        const { doc, ref } = await visit.retry(() => elementOf(visit, reader, target));
        await visit.call(doc, 'reveal', ref);
        return doc;
      }
      const aimed = isGiven(target) ? await aimAt(visit, reader, target) : undefined;
      if (!aimed) await visit.guard((page) => devices.move(page, { x: viewport.width / 2, y: viewport.height / 2 }));
      await orDialog(visit.guard((page) => devices.wheel(page, { x, y })));
      return aimed?.doc;
    });
    const state = visit.tab.blocked.aborted ? undefined : await unlessGone(visit.call(visit.top, 'state'));
    return (
      state && {
        scroll: {
          x: Math.round(state.view.x),
          y: Math.round(state.view.y),
          max_y: state.size.height - state.view.height,
        },
      }
    );
  },
};
