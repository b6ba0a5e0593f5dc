import { Pace } from '../../events/store/pace.js';
import type { EventStore, NewEvent } from '../../events/store/store.js';
import { LIMITS } from '../../protocol/limits.js';
import type { DraftStretch, Stretch } from '../../protocol/recording.js';
import { cutShort } from '../actions/refusals.js';
import type { CredentialVault } from './credential-vault.js';
import { type Known, maskPieces, maskText, type Use } from './mask-text.js';

/** The fields of events that hold what a caller or a guest wrote. The rest are the server's own, and must stay exact. */
const FREE_FIELDS: Partial<Record<string, readonly string[]>> = {
  ActionStarted: ['input'],
  ActionRefused: ['input'],
  ActionEnded: ['result'],
  ActionProgressed: ['text'],
  AskOpened: ['question', 'reason', 'choices'],
  AskAnswered: ['answer', 'picked'],
  EgressRefused: ['method', 'path'],
  EgressRequested: ['method', 'path'],
  GuestReported: ['tool', 'text'],
  RigRequested: ['labels'],
  RigFailed: ['reason', 'console_tail'],
};

/** Those of them that hold output. */
const SHOWN_FIELDS = ['result', 'text', 'console_tail'];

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
    return maskText(text, this.knownIn(workspace), 'given').masked;
  }

  /** How many words the longest of a workspace's secrets has. */
  mostWords(workspace: string): number {
    return Math.max(1, ...[...this.knownIn(workspace).keys()].map((value) => value.split(' ').length));
  }

  /** A stretch can have megabytes, so other work runs in between. */
  async maskStretch(workspace: string, { opening, entries }: DraftStretch): Promise<Stretch> {
    const known = this.knownIn(workspace);
    const pace = new Pace();
    const all: DraftStretch['entries'] = [...opening, ...entries].map((entry) => ({ ...entry }));
    const runs: { text: string }[][] = [];
    const tracks = new Map<string, { text: string }[]>();
    for (const entry of all) {
      if (entry.kind === 'picture') continue;
      if (entry.kind === 'result' && entry.typed !== undefined) {
        const pieces = [entry.typed.slice(0, LIMITS.modelTextChars), entry.typed.slice(LIMITS.modelTextChars)];
        [entry.typed] = await maskPieces(pieces, known, 'given', pace);
      }
      const run = (entry.kind === 'print' && tracks.get(entry.track)) || [];
      if (run.push(entry) === 1) runs.push(run);
      if (entry.kind !== 'result') tracks.set(entry.track, run);
    }
    for (const run of runs) {
      const masked = await maskPieces(
        run.map(({ text }) => text),
        known,
        'shown',
        pace,
      );
      for (const [index, entry] of run.entries()) entry.text = masked[index] ?? '';
    }
    return {
      opening: all.slice(0, opening.length),
      entries: all.slice(opening.length).filter(({ isContext }) => !isContext),
    };
  }

  private knownIn(workspace: string): Known {
    return this.known.get(workspace) ?? new Map();
  }

  private maskEvent(event: NewEvent, isPlugins: boolean): NewEvent {
    const fields = isPlugins ? Object.keys(event.data) : FREE_FIELDS[event.type];
    if (!fields) return event;
    const known = this.knownIn(event.workspace);
    let count = 0;
    const mask = (value: unknown, use: Use): unknown => {
      if (Array.isArray(value)) return value.map((each) => mask(each, use));
      if (typeof value === 'object' && value !== null)
        return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, mask(each, use)]));
      if (typeof value !== 'string') return value;
      const found = maskText(value, known, use);
      count += found.count;
      return found.masked;
    };
    const data = { ...event.data };
    for (const field of fields.filter((each) => each in data))
      data[field] = mask(data[field], !isPlugins && SHOWN_FIELDS.includes(field) ? 'shown' : 'given');
    if (event.type === 'ActionRefused') data.input = cutShort(data.input as Record<string, unknown>);
    // It is cut only now, since half a secret would not be found.
    if (event.type === 'GuestReported') data.text = String(data.text).slice(0, LIMITS.reportChars).toWellFormed();
    if (count === 0) return { ...event, data };
    // Anyone can type what looks like a mask. This count is the server's.
    if (!isPlugins && fields.includes('input')) data.input = { ...(data.input as object), masked: count };
    return { ...event, data };
  }
}
