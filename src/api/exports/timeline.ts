import type { HistoryEvent } from '../../protocol/history.js';
import { toJson } from '../../protocol/json.js';
import type { Gap, RecordedEntry } from '../../protocol/recording.js';
import type { Replay } from '../../service/recording/replays.js';

/** An event or a recorded entry, with its rig. A gap stands for a stretch that cannot be played; after `full` there is none. */
export type TimelineItem = { rig: string } & (
  | ({ kind: 'event' } & HistoryEvent)
  | RecordedEntry
  | { [Kind in Gap]: { kind: Kind; at: string; until: string } }[Gap]
  | { kind: 'full'; at: string }
);

async function* eventsOf({ rig, events }: Replay): AsyncGenerator<TimelineItem> {
  for await (const event of events()) yield { rig: rig.id, kind: 'event', ...event };
}

async function* entriesOf({ rig, stretches }: Replay): AsyncGenerator<TimelineItem> {
  let whole = true;
  for await (const { from, to, full, read } of stretches()) {
    const stretch = await read();
    if (typeof stretch === 'string') yield { rig: rig.id, kind: stretch, at: from, until: to };
    else {
      if (!whole) for (const entry of stretch.opening) yield { rig: rig.id, ...entry, at: from };
      for (const entry of stretch.entries) yield { rig: rig.id, ...entry };
    }
    if (full) yield { rig: rig.id, kind: 'full', at: to };
    whole = typeof stretch !== 'string';
  }
}

/** All events and entries in order of time. It holds one stretch of each rig whose life overlaps the present. */
export async function* timelineOf(replays: readonly Replay[]): AsyncGenerator<TimelineItem> {
  const sources = replays.flatMap((replay) =>
    [eventsOf, entriesOf].map((read) => ({
      items: read(replay),
      at: replay.rig.opened_at,
      item: undefined as TimelineItem | undefined,
    })),
  );
  while (sources.length > 0) {
    const first = sources.reduce((earliest, each) => (each.at < earliest.at ? each : earliest));
    if (first.item) yield first.item;
    const next = await first.items.next();
    if (next.done) sources.splice(sources.indexOf(first), 1);
    else Object.assign(first, { item: next.value, at: next.value.at });
  }
}

export async function* jsonLinesOf(replays: readonly Replay[]): AsyncGenerator<string> {
  for await (const item of timelineOf(replays)) yield `${toJson(item)}\n`;
}
