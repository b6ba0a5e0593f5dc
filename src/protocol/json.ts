import { RigyardError } from './errors.js';
import { LIMITS } from './limits.js';

/** JSON in which every string is well-formed Unicode, whatever a guest or a caller sent. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, (_key, each: unknown) => (typeof each === 'string' ? each.toWellFormed() : each));
}

/** Just past the string that starts there. */
function endOfString(text: string, start: number): number {
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === '\\') at++;
    else if (text[at] === '"') return at + 1;
  }
  return text.length;
}

/** Parses a caller's JSON. It is measured first, since a few megabytes of `[{},{},…]` would fill the heap. */
export function fromJson(text: string): unknown {
  const { jsonValues, jsonDepth } = LIMITS;
  let values = 1;
  let depth = 0;
  for (let at = 0; at < text.length; at = text[at] === '"' ? endOfString(text, at) : at + 1) {
    const sign = text[at];
    if (sign === ']' || sign === '}') depth--;
    if (sign === '[' || sign === '{') depth++;
    if (sign === '[' || sign === '{' || sign === ',') values++;
    if (values > jsonValues || depth > jsonDepth)
      throw new RigyardError('too_large', `The JSON is past the limit of ${jsonValues} values, ${jsonDepth} deep.`);
  }
  return JSON.parse(text);
}

/** Undefined for text that is not JSON. */
export function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
