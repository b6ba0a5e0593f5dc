// The player of an exported page, which finds all that it plays in the page itself.
import './no-eval.js';
import type { HistoryEvent } from '../src/client/index.js';
import type { OfflinePart, RecordingHit, Stretch } from '../src/protocol/recording.js';
import { finder, MAX_HITS } from '../src/protocol/recording-search.js';
import { mount } from './look/mount.js';
import { Player } from './replay/player.js';
import { bytesOfBase64 } from './replay/recorded-screens.js';
import type { Part, Source } from './replay/reel.js';

type Packed = Extract<OfflinePart, { part: 'stretch' }>;

let title = '';
const parts: (Omit<Part, 'stretches'> & { stretches: Packed[] })[] = [];
for (const element of document.querySelectorAll('script[type="application/json"]')) {
  const found: OfflinePart = JSON.parse(element.textContent);
  if (found.part === 'title') title = found.title;
  else if (found.part === 'rig') parts.push({ rig: found.rig, events: [], stretches: [] });
  else if (found.part === 'event') parts.at(-1)?.events.push(found.event as HistoryEvent);
  else parts.at(-1)?.stretches.push(found);
  element.remove();
}
for (const part of parts) part.full = part.stretches.at(-1)?.full;

const stretchesOf = (id: string): Packed[] => parts.find(({ rig }) => rig.id === id)?.stretches ?? [];

async function unpack(packed: Packed | undefined): Promise<Stretch> {
  if (!packed?.gzip_base64) return { opening: [], entries: [] };
  return new Response(
    new Blob([bytesOfBase64(packed.gzip_base64)]).stream().pipeThrough(new DecompressionStream('gzip')),
  ).json();
}

const source: Source = {
  async read(id, at) {
    const index = stretchesOf(id).findLastIndex(({ from }) => from <= at);
    const begun = stretchesOf(id)[index];
    const next = stretchesOf(id)[index + 1];
    return {
      ...(await unpack(begun)),
      from: begun?.from ?? at,
      until: next?.from ?? null,
      removed: begun?.gzip_base64 === null && !begun.damaged,
      damaged: begun?.damaged ?? false,
    };
  },
  async search(id, text, signal) {
    const find = finder(text);
    const hits: RecordingHit[] = [];
    for (const packed of stretchesOf(id)) {
      if (!signal.aborted && hits.length < MAX_HITS) hits.push(...(await unpack(packed)).entries.flatMap(find));
    }
    return hits.slice(0, MAX_HITS);
  },
};

const at = new URLSearchParams(location.hash.slice(1)).get('at');
const linkTo = (time: string): string => new URL(`#at=${time}`, location.href).href;
mount(
  <main>
    <Player title={title} parts={parts} source={source} at={at} linkTo={linkTo} />
  </main>,
);
