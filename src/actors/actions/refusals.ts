import { LIMITS } from '../../protocol/limits.js';
import { cutBetweenWords } from '../../protocol/words.js';
import type { Decided, Sums } from '../rig/decision.js';

type Refused = Extract<Decided, { type: 'ActionRefused' }>;
type Facts = Record<string, unknown>;

/** What the log keeps of a refused action's input, in all. */
const KEPT_CHARS = 300;
/** What a field or an item costs beside its text. */
const ENTRY_CHARS = 10;
const WINDOW_MS = 60_000;
/** In a window, this many different inputs are kept for one author, action and reason. */
const INPUTS_PER_WINDOW = 3;

const cutAnywhere = (text: string, chars: number): string =>
  text.length <= chars ? text : `${text.slice(0, Math.max(chars, 0)).toWellFormed()}…`;

/** A refusal costs its caller nothing, so it must cost the log little. `cut_from_bytes` gives the size of an input that was cut. */
export function cutShort(input: Facts, chars = KEPT_CHARS, cutText = cutAnywhere): Facts {
  let left = chars;
  let wasCut = false;
  function cut(value: unknown): unknown {
    if (typeof value === 'string') {
      const kept = cutText(value, left);
      wasCut ||= value.length > left;
      left -= kept.length;
      return kept;
    }
    if (typeof value !== 'object' || value === null) return value;
    const entries: [string, unknown][] = [];
    for (const [key, each] of Object.entries(value)) {
      if (each === undefined) continue;
      left -= ENTRY_CHARS + key.length;
      if (left < 0) {
        wasCut = true;
        break;
      }
      entries.push([key, cut(each)]);
    }
    return Array.isArray(value) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
  }
  const kept = cut(input) as Facts;
  if (!wasCut) return input;
  return { ...kept, cut_from_bytes: input.cut_from_bytes ?? Buffer.byteLength(JSON.stringify(input)) };
}

/**
 * A first, generous cut. The final cut comes after masking, so that it cannot split a secret and leave part of it
 * unmasked.
 */
export const cutForMasking = (input: Facts): Facts => cutShort(input, KEPT_CHARS + LIMITS.secretChars, cutBetweenWords);

/** Sums the refusals that repeat an earlier one, until they are stored. */
export class RefusalSums implements Sums {
  private readonly sums = new Map<string, { event: Refused; count: number }>();
  private window = { start: 0, inputs: new Map<string, Set<string>>() };

  /** Returns true if the event is a repeat, which is now counted in a sum. Otherwise the caller stores it at once. */
  take(event: Refused, now: number): boolean {
    if (Math.abs(now - this.window.start) >= WINDOW_MS) this.window = { start: now, inputs: new Map() };
    const { action, code } = event.data;
    const kind = JSON.stringify([event.by, action, code]);
    const input = JSON.stringify(event.data.input);
    const known = this.window.inputs.get(kind) ?? new Set();
    this.window.inputs.set(kind, known);
    if (!known.has(input) && known.size < INPUTS_PER_WINDOW) {
      known.add(input);
      return false;
    }
    const summed = known.has(input) ? event : { ...event, data: { action, code, input: {} } };
    const key = JSON.stringify([kind, summed.data.input]);
    const sum = this.sums.get(key) ?? { event: summed, count: 0 };
    this.sums.set(key, sum);
    sum.count++;
    return true;
  }

  peek(): ReturnType<Sums['peek']> {
    const taken = [...this.sums].map(([key, sum]) => ({ key, sum, count: sum.count }));
    return {
      events: taken.map(({ sum: { event }, count }) => ({ ...event, data: { ...event.data, count } })),
      stored: () => {
        for (const { key, sum, count } of taken) {
          sum.count -= count;
          if (sum.count <= 0) this.sums.delete(key);
        }
      },
    };
  }
}
