import { canReplay, goneError, holdsControl } from '../../actors/access/permissions.js';
import type { RecordingArchive } from '../../actors/recording/recording-archive.js';
import { NOTHING, record, refuse } from '../../actors/rig/decision.js';
import { isFirstEvent, isLive } from '../../actors/rig/rig.js';
import type { Supervisor } from '../../actors/rig/supervisor.js';
import { parentOf } from '../../actors/snapshots/heritage.js';
import { nameOfEvent } from '../../events/store/damage.js';
import { eventsOf, type EventStore, type StoredEvent } from '../../events/store/store.js';
import { type RigEvent, rigStream } from '../../events/streams.js';
import { historyEventOf } from '../../projections/audit-log.js';
import { rigInfoOf } from '../../projections/rig-info.js';
import { AbortScope } from '../../protocol/abort.js';
import { RigyardError } from '../../protocol/errors.js';
import type { HistoryEvent } from '../../protocol/history.js';
import { authorOf, type Principal } from '../../protocol/principal.js';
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
import { rightRefusal } from '../../protocol/rights.js';
import type { RigAccess } from '../access/rig-access.js';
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

/** The recordings of rigs, live or long gone. No read here goes through a rig's whole history. */
export class Replays {
  private readonly store: EventStore;
  private readonly archive: RecordingArchive;
  private readonly supervisor: Supervisor;
  private readonly rigs: Rigs;
  private readonly access: RigAccess;

  constructor(store: EventStore, archive: RecordingArchive, supervisor: Supervisor, rigs: Rigs, access: RigAccess) {
    this.access = access;
    this.store = store;
    this.archive = archive;
    this.supervisor = supervisor;
    this.rigs = rigs;
  }

  async describe(caller: Principal, id: string): Promise<OpenedRig> {
    const { workspace, conversation, by, at, data } = await this.firstEvent(caller, id);
    const last = await this.store.readLast(rigStream(id));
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
  async founderOf(caller: Principal, id: string): Promise<string> {
    return (await this.firstEvent(caller, id)).data.origin?.family?.rig ?? id;
  }

  async require(caller: Principal, id: string): Promise<OpenedRig> {
    const rig = await this.describe(caller, id);
    if (rig.can_replay) return rig;
    const { person, name } = rig.opened_by;
    throw new RigyardError(
      'forbidden',
      `This rig's recording is open only to ${person ?? name} and admins, in person. Its events are open to you.`,
    );
  }

  async index(caller: Principal, id: string): Promise<RecordingIndex> {
    await this.whole(caller, id);
    const index: RecordingIndex = { stretches: [], bytes: 0, full: false };
    for await (const { from, to, total_bytes, full } of this.archive.all(id)) {
      index.stretches.push({ from, to });
      Object.assign(index, { bytes: total_bytes, full });
    }
    return index;
  }

  async moment(caller: Principal, id: string, at: string): Promise<RecordedMoment> {
    const { opened_at } = await this.require(caller, id);
    let found = await this.archive.around(id, at);
    const recorder = this.supervisor.get(id)?.recorder;
    if (recorder && !found.next) {
      await recorder.store();
      found = await this.archive.around(id, at);
    }
    const { begun, next } = found;
    const stretch = begun && (await this.archive.read(begun));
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
    for await (const stored of this.archive.all(id)) {
      signal.throwIfAborted();
      const stretch = stored.has_text && (await this.archive.read(stored));
      if (typeof stretch === 'object') hits.push(...stretch.entries.flatMap(find));
      if (hits.length >= MAX_HITS) break;
    }
    return hits.slice(0, MAX_HITS);
  }

  async *follow(caller: Principal, id: string, signal: AbortSignal): AsyncGenerator<RecordedEntry[]> {
    await this.require(caller, id);
    const live = await this.rigs.live(caller, id);
    using scope = new AbortScope(signal, live.ending);
    await live.booted(scope.signal);
    yield* live.recorder.follow(scope.signal);
  }

  /** Without the right to its recording, a replay has the rig's events alone. */
  async forExport(caller: Principal, rig: OpenedRig): Promise<Replay> {
    const { store, archive } = this;
    if (rig.can_replay) await this.whole(caller, rig.id);
    // Once an export has begun, it can only break off, with no word of why. So the blobs are tried first.
    for await (const first of rig.can_replay ? archive.all(rig.id) : []) {
      await archive.packed(first);
      break;
    }
    return {
      rig,
      async *events() {
        for await (const event of eventsOf(store, rigStream(rig.id))) yield historyEventOf(event);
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

  /** Whoever has control may be about to type a secret, so they may do this too. */
  async setPaused(caller: Principal, id: string, paused: boolean): Promise<RigStatus> {
    const { mailbox, recorder } = await this.rigs.live(caller, id);
    if (paused) await recorder.catchUp();
    const after = await mailbox.amend((rig) => {
      if (!isLive(rig.state)) return refuse(goneError(rig));
      const refusal = rightRefusal(caller, 'change_rigs');
      if (refusal) return refuse(refusal);
      if (!canReplay(caller, rig.openedBy) && !holdsControl(rig, caller)) {
        const who = `${rig.openedBy.person ?? rig.openedBy.name}, an admin or the person who has control`;
        return refuse(new RigyardError('forbidden', `Only ${who} can pause or resume this recording.`));
      }
      if (!rig.spec.recorded) return refuse(new RigyardError('invalid', 'This rig is not recorded.'));
      if (rig.recordingPaused === paused) return NOTHING;
      return record(authorOf(caller), { type: paused ? 'RecordingPaused' : 'RecordingResumed', data: {} });
    });
    return rigInfoOf(after);
  }

  private async firstEvent(caller: Principal, id: string): Promise<Requested> {
    const first = await this.access.firstEvent(caller, id);
    if (isFirstEvent(first)) return first;
    throw new RigyardError('not_found', `${nameOfEvent(first)} is damaged, so only that rig's history can be read.`);
  }

  /** Checks the caller's right, and stores a live rig's last seconds. */
  private async whole(caller: Principal, id: string): Promise<void> {
    await this.require(caller, id);
    const recorder = this.supervisor.get(id)?.recorder;
    await recorder?.catchUp();
    await recorder?.store();
  }
}
