import { z } from 'zod';
import { asMeant, LIMITS, oneOf, UNCUT_GUEST_CHARS } from '../../plugin/index.js';
import { guestPath } from '../shared/file-transfer.js';
import { coordinate, TEXT_BYTES, text, viewportFields } from '../shared/picture/fields.js';
import { chordOf, keyNamed, MODIFIERS } from '../shared/picture/keys.js';
import { MAX_FILES } from '../shared/picture/measures.js';
import { MAX_FIELDS } from './limits.js';

/** Each is a keystroke. */
const TYPED_CHARS = 2000;

/** An address as people type it: `localhost:5173` is HTTP, and `example.com` is HTTPS. */
const url = z
  .string()
  .trim()
  .max(16_384)
  .transform((text, context) => {
    const bare = /^(localhost|[^\s/:][^\s/:.]*\.[^\s/:]+)(:\d+)?([/?#]|$)/i.test(text);
    const plain = /^(localhost|[\d.]+)([:/?#]|$)|^[^/?#]*:(?!443\b)\d/i.test(text);
    const address = URL.parse(bare ? `${plain ? 'http' : 'https'}://${text}` : text);
    if (address && /^https?:$/.test(address.protocol)) return address.href;
    context.addIssue('expected an address that starts with http:// or https://');
    return z.NEVER;
  });

/** As an outline shows it, with or without its brackets. */
const ref = z
  .string()
  .max(64)
  .transform((text) => text.toLowerCase().replaceAll(/[\s[\]@]|ref=/g, ''))
  .pipe(z.string().regex(/^[a-z]+\d+$/, 'expected a ref from an outline, such as ab12'));
const selector = z.string().trim().min(1).max(2000);
/** A list, or its only item. */
function orOne<List extends z.ZodArray>(list: List) {
  const asList = (value: unknown): unknown =>
    typeof value === 'string' && !value.startsWith('[') ? [value] : asMeant(value, list);
  return z.preprocess((value: string | string[]) => asList(value), list);
}

const timeout_ms = z.number().int().min(1).max(LIMITS.waitMs).optional();
const tab = z.number().int().min(1);
const submit = z.boolean().optional().describe('Then press Enter');
const count = z.number().int().min(1);
const paths = orOne(z.array(guestPath).min(1).max(MAX_FILES));
const delta = z.number().min(-100_000).max(100_000).default(0);

const element = {
  ref: ref.optional().describe('From an outline'),
  selector: selector.optional().describe('CSS. It looks in frames and shadow roots too'),
};
const target = { ...element, coordinate: coordinate.optional().describe('[x, y] in your last screenshot') };
export type Target = z.output<z.ZodObject<typeof target>>;

/** Requires one of those fields, or at most one. */
function choice(names: string[], required = true) {
  return (input: object, context: z.RefinementCtx): void => {
    const given = names.filter((name) => Reflect.get(input, name) !== undefined);
    if (given.length === 1 || (given.length === 0 && !required)) return;
    const message = `give ${given.length > 1 ? 'only one' : 'one'} of ${names.join(', ')}`;
    context.addIssue({ code: 'custom', path: [given[1] ?? names[0] ?? ''], message });
  };
}
const TARGET = Object.keys(target);

function aimed<Shape extends z.ZodRawShape>(shape: Shape, required = true) {
  return z.object({ ...target, ...shape }).superRefine(choice(TARGET, required));
}

const formField = z
  .strictObject({
    ref: ref.optional(),
    selector: selector.optional(),
    text: z.preprocess(
      (value: string | number | boolean) => (/number|boolean/.test(typeof value) ? String(value) : value),
      text,
    ),
  })
  .superRefine(choice(['ref', 'selector']));
const modifier = z
  .string()
  .refine((name) => MODIFIERS.includes(keyNamed(name)?.key ?? ''), 'expected shift, ctrl, alt or meta');
const none = z.object({});

/** What each step takes. The driver in the guest has the same types. */
export const INPUTS = {
  navigate: z.object({ url, timeout_ms }),
  back: none,
  forward: none,
  reload: none,
  click: aimed({
    button: oneOf(['left', 'middle', 'right']).default('left'),
    count: count.max(3).default(1),
    modifiers: orOne(z.array(modifier).max(4)).default([]),
    timeout_ms,
  }),
  hover: aimed({}),
  drag: aimed({
    to_ref: ref.optional(),
    to_selector: selector.optional(),
    to_coordinate: coordinate.optional(),
  }).superRefine(choice(TARGET.map((name) => `to_${name}`))),
  fill: aimed({ text, submit }),
  fill_form: z
    .object({ fields: z.array(formField).min(1).max(MAX_FIELDS), submit })
    .refine(({ fields }) => fields.reduce((sum, field) => sum + Buffer.byteLength(field.text), 0) <= TEXT_BYTES, {
      path: ['fields'],
      message: `their texts must be at most ${TEXT_BYTES} bytes in all`,
    }),
  select: aimed({ values: orOne(z.array(z.string().max(1000)).max(100)).describe('Labels or values') }),
  type: aimed(
    { text: z.string().max(TYPED_CHARS, `must be at most ${TYPED_CHARS} characters. Use fill for more`), submit },
    false,
  ),
  key: z.object({
    key: z
      .string()
      .max(64)
      .refine(
        (name) => chordOf(name) !== undefined,
        'expected one key or chord, such as Enter, ArrowDown or ctrl+a. Use type for words',
      )
      .describe('Such as Enter or ctrl+a'),
    count: count.max(100).default(1),
  }),
  scroll: aimed({ delta_x: delta, delta_y: delta }, false).refine(
    (input) => input.delta_x !== 0 || input.delta_y !== 0 || (input.ref ?? input.selector) !== undefined,
    { path: ['delta_y'], message: 'give the pixels to scroll by, or a ref or selector to bring into view' },
  ),
  wait_for: z
    .object({
      text: z.string().trim().min(1).max(1000).optional(),
      selector: element.selector,
      gone: z.boolean().default(false),
      timeout_ms,
    })
    .superRefine(choice(['text', 'selector'], false))
    .refine((input) => (input.text ?? input.selector ?? input.timeout_ms) !== undefined, {
      path: ['text'],
      message: 'give text or a selector to wait for, or timeout_ms alone to pause',
    }),
  extract: z
    .object({
      kind: oneOf(['outline', 'text', 'dom', 'console', 'network']).default('outline'),
      ...element,
      query: z
        .string()
        .trim()
        .min(1)
        .max(1000)
        .optional()
        .describe('Only lines with these words. Gives refs to text too'),
      cursor: z.number().int().min(0).optional().describe('Read on from here'),
      max_chars: z.number().int().min(1000).max(UNCUT_GUEST_CHARS).default(8000),
    })
    .superRefine(choice(['ref', 'selector'], false)),
  screenshot: z
    .object({ ...element, full_page: z.boolean().default(false) })
    .superRefine(choice(['ref', 'selector'], false)),
  set_viewport: z.object(viewportFields),
  evaluate: z.object({ expression: text.min(1), timeout_ms }),
  tabs: none,
  tab_new: z.object({ url: url.optional() }),
  tab_select: z.object({ tab }),
  tab_close: z.object({ tab: tab.optional() }),
  dialog: z.object({ accept: z.boolean().default(true), text: text.optional() }),
  upload: aimed({ paths }),
  drop: aimed({ paths }),
  download: z
    .object({ ...element, name: z.string().max(255).optional(), path: guestPath.optional(), timeout_ms })
    .superRefine(choice(['ref', 'selector', 'name'], false)),
  clipboard_read: none,
  clipboard_write: z.object({ text }),
  paste: z.object({ text: text.min(1).optional(), paths: paths.optional() }).superRefine(choice(['text', 'paths'])),
  copy: z.object({ cut: z.boolean().default(false) }),
  drop_at: z.object({ x: z.number().min(0).max(100_000), y: z.number().min(0).max(100_000), paths }),
};
