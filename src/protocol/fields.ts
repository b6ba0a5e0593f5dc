import { z } from 'zod';
import { parseDuration, parseSize } from './units.js';

function quantity(parse: (text: string) => number | undefined, expected: string) {
  return z
    .string(expected)
    .max(64, expected)
    .transform((text, context) => {
      const value = parse(text);
      if (value === undefined) context.addIssue(`${expected}, not ${JSON.stringify(text)}`);
      return value ?? z.NEVER;
    });
}

/** Text such as `15m`, as milliseconds. */
export const duration = quantity(
  parseDuration,
  'expected a time with its unit, such as "90s", "15m", "8h" or "7d"',
).pipe(
  z
    .number()
    .min(1, 'must be more than zero')
    .max(3650 * 86_400_000, 'must be at most 3650d'),
);

/** Text such as `1GB`, as bytes. */
export const size = quantity(parseSize, 'expected a size with its unit, such as "512MB" or "2GB"');

const MB = 1024 ** 2;

/** A guest's memory, in whole megabytes. */
export const memory = size
  .pipe(
    z
      .number()
      .min(256 * MB, 'must be at least 256MB')
      .max(MB * MB, 'must be at most 1TB'),
  )
  .transform((bytes) => Math.ceil(bytes / MB) * MB);

/** A word of the product's own, in any letter case. */
export const keyword = z.string().trim().toLowerCase().max(64);

export function oneOf<const T extends readonly [string, ...string[]]>(words: T) {
  return z.preprocess(
    (value) => (typeof value === 'string' ? value.trim().toLowerCase() : value),
    z.enum(words, `expected one of ${words.join(', ')}`),
  );
}

/** A name that a caller chose. */
export const label = z
  .string()
  .trim()
  .min(1, 'must not be empty')
  .max(200, 'must be at most 200 characters')
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'must not hold control characters');

export const hostPath = z
  .string()
  .max(4096)
  .regex(/^\/[^\0]*$/, 'must be an absolute path');

/** A whole number, or its digits. */
export function whole(min: number, max: number): z.ZodType<number, number | string> {
  const digits = z.string().trim().regex(/^\d+$/).transform(Number);
  const expected = `expected a whole number from ${min} to ${max}`;
  return z.union([z.number(), digits], expected).pipe(z.number().int(expected).min(min, expected).max(max, expected));
}

export const port = whole(1, 65_535);

export const flag = z.union([z.boolean(), z.string().trim().pipe(z.stringbool())], 'expected true or false');

/** An account in a guest, by its name or its id. */
export const accountName = z
  .string()
  .trim()
  .regex(/^\w[\w.$-]{0,31}$/, 'expected the name of an account in the rig, such as user or root');
