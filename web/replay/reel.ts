import type { HistoryEvent, OpenedRig } from '../../src/client/index.js';
import type { RecordingHit } from '../../src/protocol/recording.js';
import { countUntil, type Line, linesOf, type Phase, phasesOf } from '../data/activity.js';
import type { ReadMoment } from '../parts/activity-line.js';
import { nameOf } from '../parts/wording.js';

/** One rig's part in a replay. */
export interface Part {
  rig: OpenedRig;
  events: HistoryEvent[];
  stretches: { from: string; to: string }[];
  /** Its recording reached its size, and ends there. */
  full?: boolean;
}

/** Where recordings come from: a server, or the page itself. */
export interface Source {
  read: ReadMoment;
  search: (rig: string, text: string, signal: AbortSignal) => Promise<RecordingHit[]>;
}

export interface Track extends Part {
  /** The name of its tab. Rigs of one tab follow each other, so they share a lane. */
  lane: string;
  lines: Line[];
  phases: Phase[];
}

/** All the rigs of a replay on one timeline. Times are in milliseconds. */
export interface Reel {
  tracks: Track[];
  lanes: string[];
  lines: Line[];
  start: number;
  end: number;
  /** When anything happened, in order and apart. */
  busy: { from: number; to: number }[];
}

/** A pause that is shorter than this is played, and this much of a longer one. */
const IDLE_MS = 2000;
const SETTLED_MS = 1400;

export function reelOf(parts: readonly Part[]): Reel {
  const tracks = parts.map((part) => ({
    ...part,
    lane: nameOf(part.rig),
    lines: linesOf(part.rig.id, part.events),
    phases: phasesOf(part.rig.id, part.events),
  }));
  const spans = parts
    .flatMap(({ events, stretches }) => [...events.map(({ at }) => ({ from: at, to: at })), ...stretches])
    .map(({ from, to }) => ({ from: Date.parse(from), to: Date.parse(to) }))
    .sort((a, b) => a.from - b.from);
  const busy: Reel['busy'] = [];
  for (const span of spans) {
    const last = busy.at(-1);
    if (last && span.from <= last.to + IDLE_MS) last.to = Math.max(last.to, span.to);
    else busy.push(span);
  }
  const lines = tracks.flatMap((track) => track.lines).sort((a, b) => a.at - b.at);
  return {
    tracks,
    lanes: [...new Set(tracks.map(({ lane }) => lane))],
    lines,
    busy,
    start: busy[0]?.from ?? 0,
    end: busy.at(-1)?.to ?? 0,
  };
}

/** That time or, if nothing happens then, just before something next does. */
export function pastIdle({ busy }: Reel, time: number): number {
  const begun = countUntil(busy, time, ({ from }) => from);
  const last = busy[begun - 1];
  const next = busy[begun];
  return last && next && time > last.to + IDLE_MS / 2 ? Math.max(time, next.from - IDLE_MS / 4) : time;
}

export const lastUntil = <Item extends { at: number }>(items: readonly Item[], time: number): Item | undefined =>
  items[countUntil(items, time, ({ at }) => at) - 1];

/** When an action's effect shows: a picture is taken a moment after it. */
export function settledAt({ lines }: Reel, line: Line): number {
  if (!line.end) return line.at;
  const ended = Date.parse(line.end.at);
  const next = lines[lines.indexOf(line) + 1];
  return Math.max(ended, Math.min(ended + SETTLED_MS, (next?.at ?? Number.POSITIVE_INFINITY) - 1));
}
