import pLimit from 'p-limit';
import { type RigEventData, rigStream } from '../events/rig-events.js';
import type { Scope } from '../events/store.js';
import type { Quota } from '../protocol/admin.js';
import { RigyardError } from '../protocol/errors.js';
import type { Author } from '../protocol/principal.js';
import { formatSize, isoTime } from '../protocol/units.js';
import { newId } from './ids.js';
import type { LiveRig } from './live-rig.js';
import { quotaRefusal } from './quotas.js';
import { evolve, isLive, type Rig } from './rig.js';
import { type Core, replay, type Supervisor } from './supervisor.js';

export interface Opening extends Scope {
  by: Author;
  lifetimeMs: number;
  quotas: readonly Quota[];
  spec: Omit<RigEventData<'RigRequested'>, 'expires_at' | 'replaces'>;
}

type Place = Scope & { spec: Pick<Opening['spec'], 'surface' | 'engine' | 'slot'> };

function keyOf({ workspace, conversation, spec }: Place): string | null {
  return conversation === null ? null : JSON.stringify([workspace, conversation, spec.surface, spec.engine, spec.slot]);
}

/** Gives the live rig for a key or makes one, evicting others if memory is short. */
export class Admission {
  /** One at a time, so that the room made by an eviction goes to the open that made it. */
  private readonly inTurn = pLimit(1);
  private readonly core: Core;
  private readonly supervisor: Supervisor;
  private readonly budgetBytes: number;
  private readonly evictable: () => Promise<Rig[]>;
  private stopped = false;

  /** `evictable` gives the rigs that are not in use, least recently used first. */
  constructor(core: Core, supervisor: Supervisor, budgetBytes: number, evictable: () => Promise<Rig[]>) {
    this.core = core;
    this.supervisor = supervisor;
    this.budgetBytes = budgetBytes;
    this.evictable = evictable;
  }

  /** Whether an open would join a live rig. */
  isTaken(place: Place): boolean {
    const key = keyOf(place);
    return key !== null && this.supervisor.all().some(({ rig }) => isLive(rig.state) && keyOf(rig) === key);
  }

  open(opening: Opening): Promise<LiveRig> {
    const { workspace, spec, by, quotas } = opening;
    const key = keyOf(opening);
    const request = { rig: newId('rig'), key, memoryBytes: spec.memory_bytes, budgetBytes: this.budgetBytes };
    return this.inTurn(async () => {
      for (;;) {
        if (this.stopped) throw new RigyardError('unavailable', 'The server is shutting down.');
        const live = this.supervisor
          .all()
          .flatMap(({ rig }) => (rig.workspace === workspace && isLive(rig.state) ? [rig] : []));
        const refusal = this.isTaken(opening) ? undefined : quotaRefusal(quotas, live, by, spec.memory_bytes);
        if (refusal) throw refusal;
        const claim = await this.core.claims.claim(request);
        if (claim.kind === 'granted') return this.create(request.rig, opening, claim);
        if (claim.kind === 'short') {
          await this.makeRoom(spec.memory_bytes, claim.missingBytes);
          continue;
        }
        const holder = this.supervisor.get(claim.rig);
        if (holder && isLive(holder.rig.state)) return holder;
        await (holder?.gone ?? this.core.claims.release(claim.rig));
      }
    });
  }

  /** Refuses further opens, and resolves when none is under way. */
  async stop(): Promise<void> {
    this.stopped = true;
    await this.inTurn(() => {});
  }

  private async create(
    id: string,
    opening: Opening,
    claim: { epoch: number; previous: string | null },
  ): Promise<LiveRig> {
    const { store, claims, clock } = this.core;
    const { workspace, conversation, by, lifetimeMs, spec } = opening;
    try {
      const previous = claim.previous === null ? undefined : await replay(store, claim.previous);
      const replaces = previous?.closeReason ? { id: previous.id, close_reason: previous.closeReason } : null;
      const now = clock.now();
      const data: RigEventData<'RigRequested'> = { ...spec, expires_at: isoTime(now + lifetimeMs), replaces };
      const event = { type: 'RigRequested', data, at: isoTime(now), by, workspace, conversation };
      const [stored] = await store.append(rigStream(id), { version: 0, epoch: claim.epoch }, [event]);
      if (!stored) throw new Error('The store acknowledged no event.');
      return this.supervisor.spawn(evolve(undefined, stored), claim.epoch);
    } catch (error) {
      await claims.release(id);
      throw error;
    }
  }

  /** Frees some memory, or throws. No rig is closed unless closing rigs can make enough room. */
  private async makeRoom(wantedBytes: number, missingBytes: number): Promise<void> {
    const leaving = this.supervisor.all().find(({ rig }) => !isLive(rig.state));
    if (leaving) {
      await leaving.gone;
      return;
    }

    const candidates = await this.evictable();
    const victim = this.supervisor.get(candidates[0]?.id ?? '');
    if (!victim || candidates.reduce((sum, rig) => sum + rig.spec.memory_bytes, 0) < missingBytes) {
      const budget = `the memory budget of ${formatSize(this.budgetBytes)}`;
      const why =
        wantedBytes > this.budgetBytes
          ? `is more than all of ${budget}. Ask for less`
          : `does not fit ${budget}, and the rigs that hold it are in use. Close one, try again in a minute`;
      throw new RigyardError(
        'memory_short',
        `A rig of ${formatSize(wantedBytes)} ${why}, or raise [rigs] memory_budget.`,
      );
    }
    const after = await victim.mailbox.send({ type: 'Evict' });
    if (!isLive(after.state)) await victim.gone;
  }
}
