import type { RecordedEntry, Redraw } from './recording.js';
import { afterCut } from './words.js';

/** With no sum from its guest, a terminal is drawn from its last lines. */
const KEPT_CHARS = 64 * 1024;

export function lastLines(text: string, chars: number): string {
  return text.length <= chars ? text : afterCut(text.slice(-chars));
}

/** All that a rig shows, folded from the entries of its recording. */
export class Screens {
  picture: Extract<RecordedEntry, { kind: 'picture' }> | undefined;
  readonly terminals = new Map<string, Redraw>();

  apply(entry: RecordedEntry): void {
    if (entry.kind === 'picture') this.picture = entry;
    else if (entry.kind === 'redraw') this.terminals.set(entry.track, entry);
    else if (entry.kind === 'print') {
      const { size = null, text = '' } = this.terminals.get(entry.track) ?? {};
      const longer = text + entry.text;
      // Cutting at twice the size keeps a print from copying all of it each time.
      const kept = longer.length > 2 * KEPT_CHARS ? lastLines(longer, KEPT_CHARS) : longer;
      this.terminals.set(entry.track, { ...entry, kind: 'redraw', size, text: kept });
    }
  }

  /** The entries that draw it all from nothing. */
  entries(): RecordedEntry[] {
    return [...(this.picture ? [this.picture] : []), ...this.terminals.values()];
  }
}
