import { z } from 'zod';
import { type ActionResult, oneOf, RigyardError } from '../../../plugin/index.js';
import { coordinate } from '../picture/fields.js';
import type { Size } from '../picture/measures.js';
import { type Pair, rescale, stillSizeOf } from '../picture/scaling.js';
import { poll } from '../poll.js';
import { actionsFor, DONE, type PhoneContext, screenshotOf, SEE } from './action.js';
import { across, boxOf, middleOf, pixelAt, within } from './aim.js';
import { type Handset, keyName, ORIENTATIONS, type Stroke } from './handset.js';
import { listElements, outlineOf } from './outline.js';

type Context = PhoneContext<Handset>;

const TYPED_CHARS = 5000;
const TURN_MS = 4000;
const TURN_CHECK_MS = 200;

const define = actionsFor<Handset>();
const ref = z
  .string()
  .max(100)
  .transform((text) => text.toLowerCase().replaceAll(/[[\]\s]|ref=/g, ''));
const duration_ms = z.number().int().min(50).max(30_000);
const target = { ref: ref.optional(), coordinate: coordinate.optional() };
const oneTarget = [
  (input: { ref?: string; coordinate?: number[] }): boolean => !input.ref !== !input.coordinate,
  { path: ['ref'] as PropertyKey[], message: 'give one of ref, coordinate' },
] as const;

export const typedText = z
  .string()
  .min(1)
  .max(TYPED_CHARS, `must be at most ${TYPED_CHARS} characters`)
  .regex(/^[\P{Cc}\t\r\n]*$/u, 'must not hold control characters. Use key for those')
  .refine((text) => text.isWellFormed(), 'must be well-formed Unicode')
  .overwrite((text) => text.replaceAll(/\r\n?/g, '\n'));

async function stroke(line: Stroke, screen: Size, { phone, handset, signal }: Context): Promise<ActionResult> {
  await phone.give(signal, () => handset.touch(line, signal));
  const points = line.from === line.to ? [line.from] : [line.from, line.to];
  return { ...DONE, record: { points, viewport: [screen.width, screen.height] } };
}

async function press(
  input: { ref?: string; coordinate?: number[] },
  ms: number,
  context: Context,
): Promise<ActionResult> {
  const screen = await context.phone.frame(context.signal);
  const at = input.ref
    ? middleOf(await boxOf(input.ref, screen, context))
    : pixelAt('coordinate', input.coordinate ?? [], screen, context);
  return stroke({ from: at, to: at, ms }, screen, context);
}

/** No one can tell every password field from others, so what is typed is never kept. */
const typing = {
  record: ({ text }: { text: string }) => ({ text_bytes: Buffer.byteLength(text) }),
  async run({ text }: { text: string }, { phone, handset, signal }: Context): Promise<ActionResult> {
    await phone.give(signal, () => handset.type(text, signal));
    return DONE;
  },
};

export const screenActions = {
  screenshot: define({
    description: 'A picture of the screen.',
    mutates: false,
    watches: () => true,
    input: z.object({}),
    run: async (_input, context) => screenshotOf(await context.phone.frame(context.signal), context),
  }),
  ui_dump: define({
    description: 'An outline of the screen, with refs.',
    mutates: false,
    watches: () => true,
    input: z.object({}),
    async run(_input, { phone, signal }) {
      const [tree, screen] = await Promise.all([phone.tree(signal), phone.frame(signal)]);
      const listed = listElements(tree);
      const elements = listed.map(({ box, depth: _depth, ...element }) => ({
        ...element,
        coordinate: rescale(middleOf(within(box, screen)), screen, stillSizeOf(screen)),
      }));
      return {
        summary:
          listed.length > 0
            ? `The screen has ${listed.length} elements.`
            : 'The screen names nothing. Take a screenshot.',
        guestTexts: [{ label: 'outline', text: outlineOf(listed) }],
        fields: { elements },
      };
    },
  }),
  tap: define({
    description: 'Tap it.',
    input: z.object({ ...target, ...SEE }).refine(...oneTarget),
    run: (input, context) => press(input, 0, context),
  }),
  long_press: define({
    description: 'Hold it.',
    input: z.object({ ...target, duration_ms: duration_ms.default(1000), ...SEE }).refine(...oneTarget),
    run: (input, context) => press(input, input.duration_ms, context),
  }),
  swipe: define({
    description:
      'Move a finger between two coordinates, or in a direction across a ref or the screen: up scrolls down.',
    input: z
      .object({
        direction: oneOf(['up', 'down', 'left', 'right']).optional(),
        ref: target.ref,
        start_coordinate: coordinate.optional(),
        coordinate: coordinate.optional(),
        duration_ms: duration_ms.default(300),
        ...SEE,
      })
      .refine(
        (input) =>
          input.direction
            ? !input.start_coordinate && !input.coordinate
            : input.start_coordinate && input.coordinate && !input.ref,
        { path: ['direction'], message: 'give either direction, or start_coordinate and coordinate' },
      ),
    async run(input, context) {
      const screen = await context.phone.frame(context.signal);
      const whole = { x: 0, y: 0, width: screen.width, height: screen.height };
      const at = (field: 'start_coordinate' | 'coordinate'): Pair =>
        pixelAt(field, input[field] ?? [], screen, context);
      const [from, to] = input.direction
        ? across(input.ref ? await boxOf(input.ref, screen, context) : whole, input.direction)
        : [at('start_coordinate'), at('coordinate')];
      return stroke({ from, to, ms: input.duration_ms }, screen, context);
    },
  }),
  type: define({
    description: 'Type into the field that was tapped.',
    input: z.object({ text: typedText, ...SEE }),
    ...typing,
  }),
  paste: define({
    description: "Type what is on a person's clipboard.",
    streamOnly: true,
    clipboard: () => ['paste'],
    input: z.object({ text: typedText }),
    ...typing,
  }),
  key: define({
    description: 'Press one, such as home, enter or backspace.',
    input: z.object({
      key: z.string().max(50).overwrite(keyName),
      repeat: z.number().int().min(1).max(100).optional(),
      ...SEE,
    }),
    // A letter is refused, but may be a password's.
    record: ({ key, repeat }) => ({ key: key.length > 1 ? key : undefined, repeat }),
    async run({ key, repeat = 1 }, { phone, handset, signal }) {
      if (!handset.keys.includes(key))
        throw new RigyardError('invalid', `key: expected one of ${handset.keys.join(', ')}. For text, use type.`);
      await phone.give(signal, async () => {
        for (let count = 0; count < repeat; count++) await handset.press(key, signal);
      });
      return DONE;
    },
  }),
  rotate: define({
    description: 'Turn the phone.',
    input: z.object({ orientation: oneOf(ORIENTATIONS), ...SEE }),
    async run({ orientation }, { phone, handset, signal }): Promise<ActionResult<{ turned: boolean }>> {
      await phone.give(signal, () => handset.rotate(orientation, signal));
      const hasTurned = async (): Promise<boolean> => {
        const { width, height } = await phone.frame(signal);
        return width > height === orientation.endsWith('landscape');
      };
      const turned = await poll(hasTurned, TURN_MS, TURN_CHECK_MS, signal);
      if (turned) return { summary: 'It is turned. Coordinates need a new screenshot.', fields: { turned } };
      return { summary: 'The screen has not turned: what it shows keeps its orientation.', fields: { turned } };
    },
  }),
};
