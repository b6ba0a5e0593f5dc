import { z } from 'zod';
import { oneOf } from './fields.js';
import { parseDuration } from './units.js';

/** Into a rig, or out of it. */
export type ClipboardCrossing = 'paste' | 'copy';

export const COPY_GRANT_MS = 10 * 60_000;

/** What one person lets cross between their clipboard and rigs. It holds for all of their tokens and browsers. */
export const clipboardChoices = z.object({
  paste: z.enum(['always', 'never']),
  copy: z.enum(['ask', 'always', 'never']),
  copy_until: z.string().nullable().describe('With `ask`: until then, copying out is allowed'),
});
export type ClipboardChoices = z.infer<typeof clipboardChoices>;

export const DEFAULT_CLIPBOARD: ClipboardChoices = { paste: 'always', copy: 'ask', copy_until: null };

export const clipboardRequest = z.strictObject({
  paste: oneOf(['always', 'never']).optional(),
  copy: z
    .preprocess(
      (value) => (typeof value === 'string' && parseDuration(value) === COPY_GRANT_MS ? '10m' : value),
      oneOf(['ask', '10m', 'always', 'never']),
    )
    .optional()
    .describe('`10m` allows it for ten minutes, and then asks again'),
});
export interface ClipboardRequest {
  paste?: ClipboardChoices['paste'];
  copy?: ClipboardChoices['copy'] | '10m';
}

export function allowsCrossing(choices: ClipboardChoices, crossing: ClipboardCrossing, now: number): boolean {
  if (choices[crossing] !== 'ask') return choices[crossing] === 'always';
  return choices.copy_until !== null && now < Date.parse(choices.copy_until);
}
