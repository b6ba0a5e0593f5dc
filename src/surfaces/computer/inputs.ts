import { z } from 'zod';
import { guestPath } from '../shared/file-transfer.js';
import { coordinate, text, viewportFields } from '../shared/picture/fields.js';
import { MAX_FILES } from '../shared/picture/measures.js';
import { oneOf } from '../../plugin/index.js';

/** Each is a keystroke. */
const TYPED_CHARS = 10_000;
const MAX_SECONDS = 300;

const keys = z.string().min(1).max(200);
const word = z
  .string()
  .max(16_384)
  .refine((given) => !given.includes('\0'), 'must not hold a NUL character');
const duration = z.number().min(0).max(MAX_SECONDS).describe('Seconds');
const paths = z.array(guestPath).min(1).max(MAX_FILES);
const none = z.object({});

/** An action that can end with a screenshot. */
function seen<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.object({ ...shape, screenshot: z.boolean().optional() });
}

/** Anthropic's tool has the keys to hold in `text`, and its reference program in `key`. */
const held = { text: keys.optional(), key: keys.optional() };
const click = seen({ coordinate: coordinate.optional(), ...held });
const button = seen({ coordinate: coordinate.optional() });

/** What each step takes. The driver in the guest has the same types. */
export const INPUTS = {
  screenshot: none,
  zoom: z.object({
    region: z
      .array(z.number().min(0).max(100_000))
      .length(4, 'expected [x0, y0, x1, y1]')
      .refine(
        ([x0 = 0, y0 = 0, x1 = 0, y1 = 0]) => x0 < x1 && y0 < y1,
        'expected the top left corner, then the bottom right',
      )
      .describe('[x0, y0, x1, y1]'),
  }),
  cursor_position: none,
  mouse_move: seen({ coordinate }),
  left_click: click,
  right_click: click,
  middle_click: click,
  double_click: click,
  triple_click: click,
  left_mouse_down: button,
  left_mouse_up: button,
  left_click_drag: seen({ start_coordinate: coordinate.optional(), coordinate, text: held.text }),
  scroll: seen({
    coordinate: coordinate.optional(),
    scroll_direction: oneOf(['up', 'down', 'left', 'right']),
    scroll_amount: z.number().int().min(0).max(1000).default(3).describe('Notches of the wheel'),
    text: held.text,
  }),
  key: seen({ text: keys, repeat: z.number().int().min(1).max(100).optional() }),
  hold_key: seen({ text: keys, duration }),
  type: seen({
    text: z
      .string()
      .max(TYPED_CHARS, `must be at most ${TYPED_CHARS} characters. Paste more with clipboard_write`)
      .regex(/^[\P{Cc}\t\r\n]*$/u, 'must not hold control characters. Use key for those')
      .refine((given) => given.isWellFormed(), 'must be well-formed Unicode'),
  }),
  wait: z.object({ duration: duration.default(1), screenshot: z.boolean().default(true) }),
  set_display: seen(viewportFields),
  clipboard_read: z.object({ selection: oneOf(['clipboard', 'primary', 'drag']).default('clipboard') }),
  clipboard_write: z.object({ text }),
  list_windows: none,
  focus_window: seen({ window: z.number('expected its number, from list_windows').int().min(1) }),
  launch: seen({ app: word.trim().min(1), args: z.array(word).max(100).default([]) }),
  paste: z
    .object({ text: text.min(1).optional(), paths: paths.optional() })
    .refine((input) => (input.text === undefined) !== (input.paths === undefined), {
      path: ['text'],
      message: 'give one of text, paths',
    }),
  copy: z.object({ cut: z.boolean().default(false), shift: z.boolean().default(false) }),
  offer_files: z.object({ paths }),
  take_dragged: none,
};
