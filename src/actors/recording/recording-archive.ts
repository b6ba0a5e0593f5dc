import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { RECORDING_STREAM_PREFIX, type RecordingEvent, type StoredStretch } from '../../events/recording.js';
import { isDamage } from '../../events/store/damage.js';
import {
  type BlobStore,
  DamagedBlob,
  eventsOf,
  type EventStore,
  type Scope,
  type StoredEvent,
} from '../../events/store/store.js';
import { rigStream } from '../../events/streams.js';
import { toJson } from '../../protocol/json.js';
import { SYSTEM } from '../../protocol/principal.js';
import type { DraftStretch, Gap, Stretch } from '../../protocol/recording.js';
import type { Masks } from '../workspace/masks.js';

export interface RecordingPolicy {
  enabled: boolean;
  maxAgeMs: number;
  maxBytes: number;
  rigBytes: number;
}

type Stored = StoredEvent<RecordingEvent>;

const NO_BLOB = '';
const streamOf = (rig: string): string => RECORDING_STREAM_PREFIX + rig;

/** The stored stretches of all recordings: each is a blob, and an event that names it. */
export class RecordingArchive {
  constructor(
    private readonly store: EventStore,
    private readonly blobs: BlobStore,
    readonly masks: Masks,
    private readonly rigBytes: number,
    private readonly onStored: (bytes: number) => void,
  ) {}

  /** The blob goes first, so that no event names one that a crash has lost. */
  async add(rig: Scope & { id: string }, epoch: number, draft: DraftStretch): Promise<StoredStretch> {
    const { id, workspace, conversation } = rig;
    const stretch = await this.masks.maskStretch(workspace, draft);
    const { entries } = stretch;
    const bytes = await promisify(gzip)(toJson(stretch), { level: 3 });
    const [blob, last] = await Promise.all([this.blobs.put(bytes), this.last(id)]);
    // An append that seemed to fail in an outage was stored.
    if (last?.data.blob === blob) return last.data;
    const total_bytes = (last?.data.total_bytes ?? 0) + bytes.length;
    const data: StoredStretch = {
      blob,
      from: entries[0]?.at ?? '',
      to: entries.at(-1)?.at ?? '',
      has_text: entries.some(({ kind }) => kind !== 'picture'),
      total_bytes,
      full: total_bytes >= this.rigBytes,
    };
    const event = { type: 'RecordingStored', data, at: data.to, by: SYSTEM, workspace, conversation };
    await this.store.append(streamOf(id), { version: last?.version ?? 0, epoch, claim: id }, [event]);
    this.onStored(bytes.length);
    return data;
  }

  async last(rig: string): Promise<Stored | undefined> {
    const last = await this.store.readLast(streamOf(rig));
    return last && this.stored(last);
  }

  async *all(rig: string): AsyncGenerator<StoredStretch> {
    for await (const event of eventsOf(this.store, streamOf(rig))) yield (await this.stored(event)).data;
  }

  /** The last stretch that had begun by then, and the one after it, found by binary search. */
  async around(rig: string, at: string): Promise<{ begun?: StoredStretch; next?: StoredStretch }> {
    const found: { begun?: StoredStretch; next?: StoredStretch } = {};
    for (let low = 1, high = (await this.last(rig))?.version ?? 0; low <= high; ) {
      const middle = (low + high) >> 1;
      const [read] = await this.store.readStream(streamOf(rig), middle - 1, 1);
      const event = read && (await this.stored(read));
      if (event && event.data.from <= at) {
        found.begun = event.data;
        low = middle + 1;
      } else {
        found.next = event?.data;
        high = middle - 1;
      }
    }
    return found;
  }

  /** The stretch's gzipped bytes. */
  async packed({ blob }: StoredStretch): Promise<Buffer | Gap> {
    if (blob === NO_BLOB) return 'damaged';
    try {
      return (await this.blobs.get(blob)) ?? 'removed';
    } catch (error) {
      if (error instanceof DamagedBlob) return 'damaged';
      throw error;
    }
  }

  async read(stored: StoredStretch): Promise<Stretch | Gap> {
    const bytes = await this.packed(stored);
    return typeof bytes === 'string' ? bytes : JSON.parse(String(await promisify(gunzip)(bytes)));
  }

  /** A damaged event stands for a damaged stretch, at the end of the one before it. */
  private async stored(event: StoredEvent): Promise<Stored> {
    if (!isDamage(event)) return event as Stored;
    const { stream, version, at } = event;
    const [before] = version > 1 ? await this.store.readStream(stream, version - 2, 1) : [];
    const { total_bytes = 0 } = (before?.data ?? {}) as Partial<StoredStretch>;
    const from = version > 1 ? at : ((await this.openedAt(stream)) ?? at);
    const data = { blob: NO_BLOB, from, to: from, has_text: false, total_bytes, full: false };
    return { ...(event as StoredEvent), type: 'RecordingStored', data };
  }

  private async openedAt(stream: string): Promise<string | undefined> {
    const [first] = await this.store.readStream(rigStream(stream.slice(RECORDING_STREAM_PREFIX.length)), 0, 1);
    return first?.at;
  }
}
