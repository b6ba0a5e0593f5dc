import type { EventStore, NewEvent } from '../../events/store/store.js';
import { LIMITS } from '../../protocol/limits.js';
import type { RecordedEntry, Stretch } from '../../protocol/recording.js';
import { PLACED_PATTERNS, PRIVATE_KEY_PATTERN, TOKEN_PATTERNS } from '../../protocol/secret-patterns.js';
import { counted } from '../../protocol/units.js';
import { cutShort } from '../actions/refusals.js';
import type { CredentialVault } from './credential-vault.js';

const PATTERNS = [...TOKEN_PATTERNS, PRIVATE_KEY_PATTERN, ...PLACED_PATTERNS];
/** The start of a secret's placeholder, which is of no use outside its rig and so needs no mask. */
const PLACEHOLDER = 'rigyard-placeholder-';

/** The fields of events that hold what a caller or a guest wrote. The rest are the server's own, and must stay exact. */
const FREE_FIELDS: Partial<Record<string, readonly string[]>> = {
  ActionStarted: ['input'],
  ActionRefused: ['input'],
  ActionEnded: ['result'],
  ActionProgressed: ['text'],
  AskOpened: ['question', 'reason', 'choices'],
  AskAnswered: ['answer', 'picked'],
  RigFailed: ['reason', 'console_tail'],
};

interface Span {
  start: number;
  end: number;
  mask: string;
}

/** A stored secret's value, and its name. */
type Known = ReadonlyMap<string, string>;

/**
 * The spans to mask, in order and with no overlap. Where a stored secret and a pattern start together, the secret's
 * name is shown.
 */
function spansIn(text: string, known: Known): Span[] {
  const spans: Span[] = [];
  for (const [value, name] of known)
    for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length))
      spans.push({ start: at, end: at + value.length, mask: `[masked: ${name}]` });
  for (const pattern of PATTERNS) {
    for (const { indices } of text.matchAll(pattern)) {
      const [start = 0, end = 0] = indices?.[1] ?? [];
      if (!text.startsWith(PLACEHOLDER, start))
        spans.push({ start, end, mask: `[masked: ${counted(end - start, 'character')}]` });
    }
  }
  const merged: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else merged.push(span);
  }
  return merged;
}

/** Masks texts that are shown one after the other, so that a secret is found wherever they happen to be cut. */
function maskPieces(pieces: readonly string[], known: Known): { masked: string[]; count: number } {
  const whole = pieces.join('');
  const spans = spansIn(whole, known);
  let from = 0;
  let next = 0;
  const masked = pieces.map(({ length }) => {
    const to = from + length;
    let text = '';
    for (let span = spans[next]; span && span.start < to; span = spans[++next]) {
      if (span.start >= from) text += whole.slice(from, span.start) + span.mask;
      from = Math.min(span.end, to);
      if (span.end > to) break;
    }
    text += whole.slice(from, to);
    from = to;
    return text;
  });
  return { masked, count: spans.length };
}

/** Keeps secrets out of what is stored for good. A mask says what it stands for, or how long that was. */
export class Masks {
  /** By workspace. A value that was removed or replaced may still work, so it stays. */
  private readonly known = new Map<string, Map<string, string>>();

  /** Learns the values that are stored now. */
  async learn(credentials: CredentialVault): Promise<void> {
    for (const { name, secrets, logins } of await credentials.workspaces.all()) {
      const known = this.known.get(name) ?? new Map<string, string>();
      this.known.set(name, known);
      const named = [
        ...secrets.map(async (each) => [await credentials.secretValue(name, each), each.name] as const),
        ...logins.map(async (each) => [await credentials.loginToken(name, each), `a login to ${each.forge}`] as const),
      ];
      for (const [value, label] of await Promise.all(named))
        for (const spelling of value ? [value, encodeURIComponent(value)] : []) known.set(spelling, label);
    }
  }

  /** The same store, which masks what it is given. */
  guard(store: EventStore): EventStore {
    const append: EventStore['append'] = (stream, expected, events) =>
      store.append(
        stream,
        expected,
        events.map((event) => this.maskEvent(event, stream.startsWith('plugin:'))),
      );
    return Object.assign(Object.create(store), { append });
  }

  maskText(workspace: string, text: string): string {
    return maskPieces([text], this.knownIn(workspace)).masked.join('');
  }

  maskStretch(workspace: string, { opening, entries }: Stretch): Stretch {
    const known = this.knownIn(workspace);
    const all: RecordedEntry[] = [...opening, ...entries].map((entry) => ({ ...entry }));
    const runs: { text: string }[][] = [];
    const tracks = new Map<string, { text: string }[]>();
    for (const entry of all) {
      if (entry.kind === 'picture') continue;
      if (entry.kind === 'result' && entry.typed !== undefined) {
        const pieces = [entry.typed.slice(0, LIMITS.modelTextChars), entry.typed.slice(LIMITS.modelTextChars)];
        [entry.typed] = maskPieces(pieces, known).masked;
      }
      const run = (entry.kind === 'print' && tracks.get(entry.track)) || [];
      if (run.push(entry) === 1) runs.push(run);
      if (entry.kind !== 'result') tracks.set(entry.track, run);
    }
    for (const run of runs) {
      const { masked } = maskPieces(
        run.map(({ text }) => text),
        known,
      );
      for (const [index, entry] of run.entries()) entry.text = masked[index] ?? '';
    }
    return { opening: all.slice(0, opening.length), entries: all.slice(opening.length) };
  }

  private knownIn(workspace: string): Known {
    return this.known.get(workspace) ?? new Map();
  }

  private maskEvent(event: NewEvent, isPlugins: boolean): NewEvent {
    const fields = isPlugins ? Object.keys(event.data) : FREE_FIELDS[event.type];
    if (!fields) return event;
    const known = this.knownIn(event.workspace);
    let count = 0;
    const mask = (value: unknown): unknown => {
      if (Array.isArray(value)) return value.map(mask);
      if (typeof value === 'object' && value !== null)
        return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, mask(each)]));
      if (typeof value !== 'string') return value;
      const found = maskPieces([value], known);
      count += found.count;
      return found.masked.join('');
    };
    const data = { ...event.data };
    for (const field of fields.filter((each) => each in data)) data[field] = mask(data[field]);
    if (event.type === 'ActionRefused') data.input = cutShort(data.input as Record<string, unknown>);
    if (count === 0) return { ...event, data };
    // Anyone can type what looks like a mask. This count is the server's.
    if (!isPlugins && fields.includes('input')) data.input = { ...(data.input as object), masked: count };
    return { ...event, data };
  }
}
