import type { ActionResult } from '../../plugin/action.js';
import type { Recording } from '../../plugin/recording.js';
import type { TerminalSize } from '../../protocol/guest-services.js';
import { LIMITS } from '../../protocol/limits.js';
import type { DraftStretch, RecordedEntry, Stretch } from '../../protocol/recording.js';
import { lastLines, Screens } from '../../protocol/screens.js';
import { formatSize, isoTime } from '../../protocol/units.js';
import { lastWords, splitUnfinished } from '../../protocol/words.js';
import type { Clock } from '../host/clock.js';

/** A guest chooses the names of its terminals, so their number is bounded. */
const MAX_TRACKS = 40;
const MAX_REDRAW_CHARS = 128 * 1024;
const TAIL_CHARS = 32 * 1024;
/** What an entry costs beside its content. */
const ENTRY_CHARS = 100;

/** The archive keeps less of what was typed. It needs the rest to recognise a secret that its cut goes through. */
export const TYPED_CHARS = LIMITS.modelTextChars + LIMITS.secretChars;

type Unstamped<Entry = RecordedEntry> = Entry extends unknown ? Omit<Entry, 'at'> : never;

type Result = Extract<Unstamped, { kind: 'result' }>;

export const sizeOf = (entry: RecordedEntry): number =>
  ENTRY_CHARS + (entry.kind === 'picture' ? entry.jpeg_base64 : entry.text).length;

/** The part of a recording that is not stored yet. Whatever a guest sends, it stays within a size. */
export class Tape implements Recording {
  running = false;
  readonly screens = new Screens();
  private stretch: DraftStretch | undefined;
  private spent = { shown: 0, results: 0 };
  /** How many characters of each track did not fit. The name '' stands for a skipped picture. */
  private readonly skipped = new Map<string, number>();
  /** The word that each track ends in. It may be the start of a secret, which is masked only once it is whole. */
  private readonly lastWords = new Map<string, string>();
  /** Those of these words that the last stretch was stored without. */
  private readonly heldBack = new Map<string, string>();
  /** By stream, the last piece of input if it ends in an unfinished line, which its entry was stored without. */
  private readonly unfinishedInput = new Map<string, { result: Result; unfinished: string }>();
  /** Entries stay in order, and stretches apart, even if the clock is set back. */
  private earliest = 0;

  constructor(
    private readonly clock: Clock,
    private readonly onEntry: (entry: RecordedEntry) => void,
    private readonly wordsInSecret: () => number = () => 1,
  ) {}

  /** Goes on from the last stretch that was stored. */
  resumeAfter({ opening, entries }: Stretch): void {
    for (const entry of [...opening, ...entries]) this.screens.apply(entry);
    this.earliest = Date.parse(entries.at(-1)?.at ?? '') + 1;
  }

  picture(jpeg: Buffer): void {
    if (this.running) this.add({ kind: 'picture', jpeg_base64: jpeg.toString('base64') });
  }

  print(track: string, text: string): void {
    if (text === '' || !this.takes(track)) return;
    this.releaseWord(track);
    this.add({ kind: 'print', track, text });
    this.lastWords.set(track, lastWords((this.lastWords.get(track) ?? '') + text, this.wordsInSecret()));
  }

  redraw(track: string, size: TerminalSize, text: string): void {
    if (!this.takes(track)) return;
    this.releaseWord(track);
    // If the word is still shown, the redraw has it too, and what follows continues it there.
    this.removeLastWord(track);
    const kept = lastLines(text, MAX_REDRAW_CHARS);
    this.add({ kind: 'redraw', track, size, text: kept });
    this.lastWords.set(track, lastWords(kept, this.wordsInSecret()));
  }

  sumUp(track: string, size: TerminalSize, text: string): void {
    // A word that is drawn into a screen could not be held back, nor be joined with its rest.
    if (!this.takes(track) || text.length > MAX_REDRAW_CHARS || this.lastWords.get(track)) return;
    this.screens.apply({ kind: 'redraw', at: this.now(), track, size, text });
  }

  result(action_id: string, text: string, typed: string | undefined, into?: ActionResult['typedInto']): void {
    if (!this.running) return;
    const result: Result = { kind: 'result', action_id, text, typed: typed?.slice(0, TYPED_CHARS) };
    if (into && typed !== undefined) {
      const input = (this.unfinishedInput.get(into.stream)?.unfinished ?? '') + typed;
      const { whole, unfinished } = into.isEnded ? { whole: input, unfinished: '' } : splitUnfinished(input);
      result.typed = whole.slice(0, TYPED_CHARS);
      this.unfinishedInput.delete(into.stream);
      if (unfinished !== '') this.unfinishedInput.set(into.stream, { result, unfinished });
      const [oldest = ''] = this.unfinishedInput.keys();
      if (this.unfinishedInput.size > MAX_TRACKS) this.releaseInput(oldest);
    }
    this.add(result);
  }

  /** Takes what has gathered. If anything was skipped, it ends with how things stand. While more may follow, each track's last word stays. */
  cut({ isLast = true } = {}): DraftStretch | undefined {
    if (isLast) for (const track of this.heldBack.keys()) this.releaseWord(track);
    if (isLast) for (const stream of this.unfinishedInput.keys()) this.releaseInput(stream);
    const { stretch, screens } = this;
    if (!stretch) return undefined;
    const at = this.now();
    for (const [track, chars] of this.skipped) {
      const shown = screens.terminals.get(track);
      if (!shown) stretch.entries.push(...(screens.picture ? [{ ...screens.picture, at }] : []));
      else if (shown.size) stretch.entries.push({ ...shown, at });
      else {
        const tail = lastLines(shown.text, Math.min(chars + 1, TAIL_CHARS));
        const gap = `\r\n[${formatSize(Math.max(0, chars - tail.length))} came too fast to be recorded]\r\n`;
        stretch.entries.push({ kind: 'print', at, track, text: gap + tail });
      }
    }
    this.skipped.clear();
    if (!isLast) this.holdBackWords();
    this.stretch = undefined;
    this.spent = { shown: 0, results: 0 };
    this.earliest++;
    return stretch.entries.some(({ isContext }) => !isContext) ? stretch : undefined;
  }

  private holdBackWords(): void {
    for (const [track, text] of this.lastWords) {
      if (this.heldBack.has(track)) this.addContext(track, text);
      else if (this.removeLastWord(track) > 0) this.heldBack.set(track, text);
    }
  }

  /** Keeps it from being stored with this stretch, and gives its length. */
  private removeLastWord(track: string): number {
    const word = this.lastWords.get(track);
    // A track that is being skipped has lost its word already.
    if (!word || this.skipped.has(track)) return 0;
    const { entries } = this.gathering();
    let left = word.length;
    for (let index = entries.length - 1; index >= 0 && left > 0; index--) {
      const entry = entries[index];
      if (!entry || !('track' in entry) || entry.track !== track) continue;
      const text = entry.text.slice(0, -left);
      left -= entry.text.length;
      entries.splice(index, 1, ...(text === '' && entry.kind === 'print' ? [] : [{ ...entry, text }]));
    }
    this.addContext(track, word);
    return word.length;
  }

  /** Stores the last piece's result again, with its unfinished line. */
  private releaseInput(stream: string): void {
    const held = this.unfinishedInput.get(stream);
    this.unfinishedInput.delete(stream);
    if (held) this.add({ ...held.result, typed: (held.result.typed + held.unfinished).slice(0, TYPED_CHARS) });
  }

  private addContext(track: string, text: string): void {
    this.gathering().entries.push({ kind: 'print', at: this.now(), track, text, isContext: true });
  }

  private releaseWord(track: string): void {
    const text = this.heldBack.get(track);
    if (text === undefined) return;
    this.gathering().entries.push({ kind: 'print', at: this.now(), track, text });
    this.heldBack.delete(track);
  }

  private gathering(): DraftStretch {
    const withoutHeldWord = (entry: RecordedEntry): RecordedEntry => {
      if (entry.kind !== 'redraw') return entry;
      const word = this.heldBack.get(entry.track);
      return word ? { ...entry, text: entry.text.slice(0, -word.length) } : entry;
    };
    return (this.stretch ??= { opening: this.screens.entries().map(withoutHeldWord), entries: [] });
  }

  private takes(track: string): boolean {
    return this.running && (this.screens.terminals.has(track) || this.screens.terminals.size < MAX_TRACKS);
  }

  private now(): string {
    return isoTime((this.earliest = Math.max(this.earliest, this.clock.now())));
  }

  private add(fields: Unstamped): void {
    const entry: RecordedEntry = { ...fields, at: this.now() };
    const { entries } = this.gathering();
    const share = entry.kind === 'result' ? 'results' : 'shown';
    this.spent[share] += sizeOf(entry);
    if (this.spent[share] <= LIMITS.stretchBytes) entries.push(entry);
    else if (entry.kind === 'picture') this.skipped.set('', 0);
    else if (entry.kind !== 'result') {
      const earlier = this.skipped.get(entry.track) ?? (entry.kind === 'print' ? this.removeLastWord(entry.track) : 0);
      this.skipped.set(entry.track, earlier + entry.text.length);
    }
    this.screens.apply(entry);
    this.onEntry(entry);
  }
}
