import { z } from 'zod';
import { parseInput, RigyardError } from '../protocol/errors.js';
import { fromJson } from '../protocol/json.js';
import type { ParsedAction } from './action.js';
import type { Surface } from './surface.js';

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function coreType(schema: z.core.$ZodType | undefined): string | undefined {
  const wraps = schema instanceof z.ZodOptional || schema instanceof z.ZodDefault;
  return wraps ? coreType(schema.unwrap()) : schema?._zod.def.type;
}

/** Models send `"false"` for false, `"3"` for 3, and a list or an object as its JSON text. */
export function asMeant(value: unknown, schema: z.core.$ZodType | undefined): unknown {
  const type = coreType(schema);
  if (typeof value !== 'string' || !['boolean', 'number', 'array', 'record', 'tuple'].includes(type ?? ''))
    return value;
  try {
    return fromJson(type === 'boolean' ? value.toLowerCase() : value);
  } catch {
    return value; // The schema names the field.
  }
}

/** Reads a flat `{action, ...}` object. Null stands for an absent field. */
export function parseAction(surface: Pick<Surface, 'actions'>, request: unknown, streams: boolean): ParsedAction {
  if (!isRecord(request)) throw new RigyardError('invalid', 'The body must be a JSON object with an "action".');
  const { action: given, ...fields } = request;
  const name = typeof given === 'string' ? given.trim().toLowerCase() : '';
  const usable = Object.entries(surface.actions).filter(([, action]) => streams || !action.streamOnly);
  const action = usable.find(([each]) => each === name)?.[1];
  if (!action) {
    const lacks = /^\w{1,40}$/.test(name) ? `this kind of rig has no ${name}; ` : '';
    throw new RigyardError('invalid', `action: ${lacks}expected one of ${usable.map(([each]) => each).join(', ')}`);
  }

  const { shape } = action.input;
  const present = Object.entries(fields).filter(([, value]) => value !== null && value !== undefined);
  const stray = present.find(([field]) => !Object.hasOwn(shape, field));
  if (stray) {
    const takes = Object.keys(shape).join(', ') || 'none';
    throw new RigyardError('invalid', `${stray[0].slice(0, 100)}: ${name} has no such field. It takes ${takes}.`);
  }
  // Some models fill every field, with an empty value where they mean none.
  const isBlank = ([field, value]: [string, unknown]): boolean =>
    (value === '' || (Array.isArray(value) && value.length === 0)) &&
    !z.safeParse(shape[field], value).success &&
    z.safeParse(shape[field], undefined).success;
  const input = Object.fromEntries(
    present.filter((each) => !isBlank(each)).map(([field, value]) => [field, asMeant(value, shape[field])]),
  );
  return { name, action, input: parseInput(action.input, input) };
}
