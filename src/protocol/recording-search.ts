import type { RecordedEntry, RecordingHit } from './recording.js';
import { withoutEscapes } from './terminal-text.js';

export const MAX_HITS = 200;
const HIT_MARGIN_CHARS = 80;

/** Finds words in entries. Output comes in pieces, so each track's unfinished line is kept for the next. */
export function finder(query: string): (entry: RecordedEntry) => RecordingHit[] {
  const wanted = query.toLowerCase();
  const unfinished = new Map<string, string>();
  return (entry) => {
    if (entry.kind === 'picture' || entry.kind === 'redraw') return [];
    const source = entry.kind === 'print' ? entry.track : 'result';
    const before = unfinished.get(source) ?? '';
    const text = entry.kind === 'print' ? before + entry.text : `${entry.typed ?? ''}\n${entry.text}`;
    if (entry.kind === 'print') unfinished.set(source, text.slice(text.lastIndexOf('\n') + 1).slice(-1000));
    const plain = withoutEscapes(text);
    const known = withoutEscapes(before).length;
    const index = plain.toLowerCase().indexOf(wanted, Math.max(0, known - wanted.length + 1));
    if (index < 0) return [];
    const start = Math.max(plain.lastIndexOf('\n', index) + 1, index - HIT_MARGIN_CHARS);
    const [line = ''] = plain.slice(start, index + wanted.length + HIT_MARGIN_CHARS).split('\n');
    return [{ at: entry.at, source, line: line.replaceAll(/\p{Cc}/gu, ' ').trim() }];
  };
}
