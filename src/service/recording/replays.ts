import { canReplay } from '../../actors/access/permissions.js';
import { isFirstEvent } from '../../actors/rig/evolve.js';
import { parentOf } from '../../actors/snapshots/heritage.js';
import { nameOfEvent } from '../../events/store/damage.js';
import { eventsOf, type StoredEvent } from '../../events/store/store.js';
import { type RigEvent, rigStream } from '../../events/streams.js';
import { historyEventOf } from '../../projections/audit-log.js';
import { rigInfoOf } from '../../projections/rig-info.js';
import { AbortScope } from '../../protocol/abort.js';
import { forbidden, RigyardError } from '../../protocol/errors.js';
import type { HistoryEvent } from '../../protocol/history.js';
import type { Principal } from '../../protocol/principal.js';
import { finder, MAX_HITS } from '../../protocol/recording-search.js';
import type {
  Gap,
  OpenedRig,
  RecordedEntry,
  RecordedMoment,
  RecordingHit,
  RecordingIndex,
  Stretch,
} from '../../protocol/recording.js';
import type { RigStatus } from '../../protocol/rig.js';
import type { Actors } from '../create-actors.js';
import type { Rigs } from '../rig/rigs.js';

type Requested = StoredEvent<Extract<RigEvent, { type: 'RigRequested' }>>;

/** All that an export takes from one rig. Each part is read as it is asked for. */
export interface Replay {
  rig: OpenedRig;
  events: () => AsyncIterable<HistoryEvent>;
  stretches: () => AsyncIterable<{
    from: string;
    to: string;
    /** The recording reached its size with this one. */
    full: boolean;
    packed: () => Promise<Buffer | Gap>;
    read: () => Promise<Stretch | Gap>;
  }>;
}

type Parts = Pick<Actors, 'core' | 'archive' | 'lives' | 'rigAccess'> & { rigs: Rigs };

/** The recordings of rigs, live or long gone. No read here goes through a rig's whole history. */
export class Replays {
  constructor(private readonly parts: Parts) {}

  async describe(caller: Principal, id: string): Promise<OpenedRig> {
    const { workspace, conversation, by, at, data } = await this.firstEvent(caller, id);
    const last = await this.parts.core.store.readLast(rigStream(id));
    return {
      id,
      workspace,
      conversation,
      surface: data.surface,
      engine: data.engine,
      slot: data.slot,
      parent: parentOf(data),
      opened_by: by,
      opened_at: at,
      ended_at: last?.type === 'RigClosed' || last?.type === 'RigFailed' ? last.at : null,
      can_replay: canReplay(caller, by),
    };
  }

  /** The first rig of the line that this one belongs to. */
  async firstAncestorOf(caller: Principal, id: string): Promise<string> {
    return (await this.firstEvent(caller, id)).data.origin?.family?.rig ?? id;
  }

  async require(caller: Principal, id: string): Promise<OpenedRig> {
    const rig = await this.describe(caller, id);
    if (rig.can_replay) return rig;
    const { person, name } = rig.opened_by;
    throw forbidden(
      `This rig's recording is open only to ${person ?? name} and admins, and not to agents. You can still read its events.`,
    );
  }

  async index(caller: Principal, id: string): Promise<RecordingIndex> {
    await this.whole(caller, id);
    const index: RecordingIndex = { stretches: [], bytes: 0, full: false };
    for await (const { from, to, total_bytes, full } of this.parts.archive.all(id)) {
      index.stretches.push({ from, to });
      Object.assign(index, { bytes: total_bytes, full });
    }
    return index;
  }

  async moment(caller: Principal, id: string, at: string): Promise<RecordedMoment> {
    const { opened_at } = await this.require(caller, id);
    let found = await this.parts.archive.around(id, at);
    const recorder = this.parts.lives.get(id)?.recorder;
    if (recorder && !found.next) {
      await recorder.store();
      found = await this.parts.archive.around(id, at);
    }
    const { begun, next } = found;
    const stretch = begun && (await this.parts.archive.read(begun));
    return {
      from: begun?.from ?? opened_at,
      until: next?.from ?? null,
      removed: stretch === 'removed',
      damaged: stretch === 'damaged',
      ...(typeof stretch === 'object' ? stretch : { opening: [], entries: [] }),
    };
  }

  async search(caller: Principal, id: string, query: string, signal: AbortSignal): Promise<RecordingHit[]> {
    await this.whole(caller, id);
    const find = finder(query);
    const hits: RecordingHit[] = [];
    for await (const stored of this.parts.archive.all(id)) {
      signal.throwIfAborted();
      const stretch = stored.has_text && (await this.parts.archive.read(stored));
      if (typeof stretch === 'object') hits.push(...stretch.entries.flatMap(find));
      if (hits.length >= MAX_HITS) break;
    }
    return hits.slice(0, MAX_HITS);
  }

  async *follow(caller: Principal, id: string, signal: AbortSignal): AsyncGenerator<RecordedEntry[]> {
    await this.require(caller, id);
    const live = await this.parts.rigs.live(caller, id);
    using scope = new AbortScope(signal, live.ending);
    await live.booted(scope.signal);
    yield* live.recorder.follow(scope.signal);
  }

  /** Without the right to its recording, a replay has the rig's events alone. */
  async forExport(caller: Principal, rig: OpenedRig): Promise<Replay> {
    const { core, archive } = this.parts;
    if (rig.can_replay) await this.whole(caller, rig.id);
    // An export that has begun can only break off, with no error message. So one blob is read first, as a check.
    for await (const first of rig.can_replay ? archive.all(rig.id) : []) {
      await archive.packed(first);
      break;
    }
    return {
      rig,
      async *events() {
        for await (const event of eventsOf(core.store, rigStream(rig.id))) yield historyEventOf(event);
      },
      async *stretches() {
        for await (const each of rig.can_replay ? archive.all(rig.id) : [])
          yield {
            from: each.from,
            to: each.to,
            full: each.full,
            packed: () => archive.packed(each),
            read: () => archive.read(each),
          };
      },
    };
  }

  async setPaused(caller: Principal, id: string, paused: boolean): Promise<RigStatus> {
    const { mailbox, recorder } = await this.parts.rigs.live(caller, id);
    if (paused) await recorder.catchUp();
    return rigInfoOf(await mailbox.send({ type: 'SetRecordingPaused', caller, paused }));
  }

  private async firstEvent(caller: Principal, id: string): Promise<Requested> {
    const first = await this.parts.rigAccess.firstEvent(caller, id);
    if (isFirstEvent(first)) return first;
    throw new RigyardError('not_found', `${nameOfEvent(first)} is damaged, so only that rig's history can be read.`);
  }

  /** Checks the caller's right, and stores a live rig's last seconds. */
  private async whole(caller: Principal, id: string): Promise<void> {
    await this.require(caller, id);
    const recorder = this.parts.lives.get(id)?.recorder;
    await recorder?.catchUp();
    await recorder?.store();
  }
}
