import { z } from 'zod';
import { text } from './fields.js';
import { keyNamed } from './keys.js';
import { MAX_CHOICES, MAX_VIEWPORT, MIN_VIEWPORT } from './measures.js';

const position = { x: z.number().min(-10_000).max(10_000), y: z.number().min(-10_000).max(10_000) };
const delta = z.number().min(-10_000).max(10_000).default(0);

/** A panel of any size is followed as far as a viewport goes. */
export function side(name: 'width' | 'height'): z.ZodType<number, number> {
  return z
    .number()
    .positive()
    .transform((pixels) => Math.min(MAX_VIEWPORT[name], Math.max(MIN_VIEWPORT[name], Math.round(pixels))));
}

/** What a viewer may send. Positions are pixels of the picture. */
export const viewMessage = z.discriminatedUnion('type', [
  z.object({ type: z.literal('pointer_move'), ...position }),
  z.object({
    type: z.enum(['pointer_down', 'pointer_up']),
    ...position,
    button: z.enum(['left', 'middle', 'right']).default('left'),
    count: z.int().min(1).max(100).default(1),
    /** The pointer has left the picture. */
    outside: z.boolean().optional(),
  }),
  z.object({ type: z.literal('wheel'), ...position, delta_x: delta, delta_y: delta }),
  z.object({
    type: z.enum(['key_down', 'key_up']),
    key: z
      .string()
      .max(32)
      .refine((name) => keyNamed(name) !== undefined, 'expected a key as KeyboardEvent.key names it'),
  }),
  z.object({ type: z.literal('text'), text }),
  z.object({
    type: z.literal('choose'),
    index: z
      .int()
      .min(-1)
      .max(MAX_CHOICES - 1),
  }),
  z.object({ type: z.literal('resize'), width: side('width'), height: side('height') }),
  z.object({ type: z.literal('sound'), on: z.boolean() }),
  z.object({ type: z.literal('release') }),
]);
export type ViewMessage = z.output<typeof viewMessage>;
