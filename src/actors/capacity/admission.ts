import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { RigSpec } from '../../events/rig.js';
import { AppendConflict, Outage, type Scope } from '../../events/store/store.js';
import { rigStream } from '../../events/streams.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import { invalid, RigyardError } from '../../protocol/errors.js';
import { isoTime } from '../../protocol/units.js';
import { mayNameTo } from '../access/rig-audience.js';
import { bytesOn, type ClaimRequest, type Denial, type HeldClaim, overQuota, type Terms } from '../cluster/claims.js';
import type { Core } from '../core.js';
import { newId } from '../host/ids.js';
import { pause } from '../host/pause.js';
import { closeUnwanted } from '../rig/close-unwanted.js';
import { initialRig } from '../rig/evolve.js';
import type { LiveRig } from '../rig/live-rig.js';
import type { LiveRigs } from '../rig/live-rigs.js';
import { replacedBy } from '../rig/replay.js';
import { isLive } from '../rig/rig.js';
import { type Evicted, evictedAs } from './eviction.js';
import type { BudgetView, MemoryBudget, MemoryDemand } from './memory-budget.js';
import type { Applicant, OpenOrder } from './open-order.js';
import type { Pool } from './pool.js';

/** The rig is on that other host, or belongs there. */
export class OnOtherHost extends RigyardError {
  constructor(readonly host: string) {
    super('invalid', 'slot: a rig on another host is open in it. Close that, or name another slot.');
  }
}

const TAKEOVER_WAIT = { pollMs: 100, polls: 50 };

type Granted = {
  id: string;
  opening: OpenOrder;
  claim: { epoch: number; previous: string | null };
  evicted: Evicted[];
};
type Place = Scope & { spec: Pick<OpenOrder['spec'], 'surface' | 'engine' | 'slot'> };

function keyOf({ workspace, conversation, spec }: Place): string | null {
  return conversation === null ? null : JSON.stringify([workspace, conversation, spec.surface, spec.engine, spec.slot]);
}

function claimRequestOf(rig: string, opening: Applicant): ClaimRequest {
  const { workspace, conversation, by, spec } = opening;
  const holders = { person: by.person ?? by.name, agent: by.kind === 'agent' ? by.name : null };
  return { rig, key: keyOf(opening), workspace, conversation, ...holders, memoryBytes: spec.memory_bytes };
}

type Openings = readonly [OpenOrder, ...OpenOrder[]];

/** The state of an open or a wake from one try to the next. */
interface Attempt extends MemoryDemand {
  /** Claims what it needs, and gives the rigs that then have it. It runs under the lock. */
  claim(budgetBytes: number, victims: readonly LiveRig[]): Promise<LiveRig[] | Denial>;
  victims: LiveRig[];
  /** The rigs that it could evict have just been asked whether they are at work. */
  hasCheckedActivity: boolean;
}

/** What an open has to wait for before it tries again. It may give the live rig that has the open's key. */
type Wait = () => Promise<LiveRig | void>;

/**
 * Returns the live rig in a slot, or opens one there, and evicts others if memory is short. A slot's key is its
 * workspace, conversation, surface, engine and name. An open holds the lock only to decide and to append. It waits for
 * a guest, a close or another host without the lock, and then tries again.
 */
export class Admission {
  private readonly inTurn = pLimit(1);
  /** The last open of each key. The next one waits for it, and then joins its rig. */
  private readonly lastOfKey = new Map<string, Promise<unknown>>();
  private readonly stopping = new AbortController();

  constructor(
    private readonly core: Core,
    private readonly lives: LiveRigs,
    private readonly pool: Pool,
    private readonly budget: MemoryBudget,
  ) {
    setMaxListeners(0, this.stopping.signal);
  }

  /** Whether an open would join a live rig. */
  isTaken(place: Place): boolean {
    return this.liveAt(place) !== undefined;
  }

  async open(opening: OpenOrder): Promise<LiveRig> {
    this.stopping.signal.throwIfAborted();
    const live = this.liveAt(opening);
    // If this host was cut off, another may have taken the rig over.
    await live?.mailbox.sync();
    if (live && !live.mailbox.lost && isLive(live.rig.state)) return live;
    const admitted = await this.admit([opening]);
    return Array.isArray(admitted) ? (admitted[0] as LiveRig) : admitted;
  }

  /** Throws what `openAll` would, as things stand, and evicts nothing. */
  async requireRoom(opening: OpenOrder, count: number): Promise<void> {
    const { claims, lease } = this.core;
    const held = await claims.all();
    const { budgetBytes, comingBytes } = this.budget.view();
    const refusal = overQuota(claimRequestOf('', opening), this.termsOf(opening, count, budgetBytes), held);
    if (refusal) throw refusal;
    const missingBytes = bytesOn(lease.id, held) + count * opening.spec.memory_bytes - budgetBytes - comingBytes;
    if (missingBytes <= 0) return;
    await this.budget.checkActivity({ opening, count });
    await this.budget.victimFor({ opening, count }, missingBytes);
  }

  /** New rigs that differ only in their slots: all of them, or none. */
  async openAll(openings: Openings): Promise<LiveRig[]> {
    const admitted = await this.admit(openings);
    if (Array.isArray(admitted)) return admitted;
    const { id, spec } = admitted.rig;
    const holder = mayNameTo(openings[0], admitted.rig) ? id : 'another rig';
    throw invalid(`slot: ${holder} is open in "${spec.slot}". Close it, or name another slot.`);
  }

  /** Reserves the memory of a hibernated rig that is about to wake, as an open would. */
  async readmit(live: LiveRig, quotas: Applicant['quotas']): Promise<void> {
    const { id, workspace, conversation, openedBy: by, spec } = live.rig;
    const opening = { workspace, conversation, by, spec, quotas };
    await this.keepTrying(opening, 1, async (budgetBytes) => {
      const terms = this.termsOf(opening, 1, budgetBytes);
      const denial = await this.core.claims.reserveMemory(claimRequestOf(id, opening), terms);
      if (denial) return denial;
      live.memory.take();
      await this.pool.giveWay([]);
      return [live];
    });
  }

  /** Refuses further opens and those that wait, and resolves when no rig is being made. */
  async stop(): Promise<void> {
    this.stopping.abort(new RigyardError('unavailable', 'The server is shutting down.'));
    await this.inTurn(() => {});
  }

  private liveAt(place: Place): LiveRig | undefined {
    const key = keyOf(place);
    if (key === null) return undefined;
    return this.lives.all().find(({ rig }) => isLive(rig.state) && keyOf(rig) === key);
  }

  private termsOf({ quotas, among = [] }: Applicant, count: number, budgetBytes: number): Terms {
    this.stopping.signal.throwIfAborted();
    const ending = this.lives.all().flatMap(({ rig }) => (isLive(rig.state) ? [] : [rig.id]));
    return { budgetBytes, quotas, count, ending, among };
  }

  /** Returns a new rig for each order, or else the live rig that is in one of their slots. */
  private admit(openings: Openings): Promise<LiveRig[] | LiveRig> {
    const open = (): Promise<LiveRig[] | LiveRig> =>
      this.keepTrying(openings[0], openings.length, async (budgetBytes, victims) => {
        using expected = new AbortScope();
        const claimed = await this.claimAll(openings, victims, budgetBytes, expected);
        return Array.isArray(claimed) ? await this.createAll(claimed) : claimed;
      });
    const key = keyOf(openings[0]);
    if (key === null) return open();
    const admitted = Promise.resolve(this.lastOfKey.get(key)).then(open);
    const done: Promise<unknown> = Promise.allSettled([admitted]).then(
      () => this.lastOfKey.get(key) === done && this.lastOfKey.delete(key),
    );
    this.lastOfKey.set(key, done);
    return admitted;
  }

  private async keepTrying(opening: Applicant, count: number, claim: Attempt['claim']): Promise<LiveRig[] | LiveRig> {
    const attempt: Attempt = { opening, count, claim, victims: [], hasCheckedActivity: false };
    using _waiting = { [Symbol.dispose]: () => this.budget.waiting.delete(attempt) };
    for (;;) {
      const outcome = await this.inTurn(() => this.tryOnce(attempt));
      if (Array.isArray(outcome)) return outcome;
      const holder = await unlessAborted(outcome(), this.stopping.signal);
      if (holder) return holder;
    }
  }

  private async tryOnce(attempt: Attempt): Promise<LiveRig[] | Wait> {
    this.budget.waiting.delete(attempt);
    for (;;) {
      const outlook = this.budget.view();
      const claimed = await attempt.claim(outlook.budgetBytes, attempt.victims);
      if (Array.isArray(claimed)) return claimed;
      if (claimed.kind === 'taken') return () => this.holderOf(claimed);
      if (claimed.kind === 'elsewhere') throw new OnOtherHost(claimed.host);
      if (claimed.kind === 'over') throw claimed.refusal;
      const wait = await this.makeRoom(attempt, claimed.missingBytes, outlook);
      if (wait) return wait;
    }
  }

  /** Claims a rig for each order, or for none. */
  private async claimAll(
    openings: Openings,
    victims: readonly LiveRig[],
    budgetBytes: number,
    expected: AbortScope,
  ): Promise<Granted[] | Denial> {
    const { claims } = this.core;
    const count = openings.length;
    const evicted = victims.map(({ rig }) => evictedAs(rig, openings[0]));
    const granted: Granted[] = [];
    try {
      for (const opening of openings) {
        const id = newId('rig');
        const left = count - granted.length;
        expected.defer(this.lives.expect(id));
        // Each claim leaves room in the budget for those that follow it.
        const terms = this.termsOf(opening, left, budgetBytes - (left - 1) * opening.spec.memory_bytes);
        const claim = await claims.claim(claimRequestOf(id, opening), terms);
        if (claim.kind !== 'granted') return claim;
        granted.push({ id, opening, claim, evicted });
      }
      return granted;
    } finally {
      if (granted.length < count) for (const { id } of granted) await claims.release(id);
    }
  }

  private async createAll(granted: readonly Granted[]): Promise<LiveRig[]> {
    await this.pool.giveWay(granted.map(({ opening }) => opening.spec));
    const creating = granted.map((each) => this.create(each));
    const made = (await Promise.allSettled(creating)).flatMap((each) => ('value' in each ? each.value : []));
    if (made.length < granted.length) await Promise.all(made.map((live) => closeUnwanted(live, { type: 'ShutDown' })));
    return Promise.all(creating);
  }

  /** The live rig that has the key. If that rig is on its way out, this waits until the key is free. */
  private async holderOf({ rig, host }: Extract<Denial, { kind: 'taken' }>): Promise<LiveRig | undefined> {
    const { claims, lease, clock } = this.core;
    const other = this.lives.get(rig);
    if (host === lease.id) {
      // The rig is still being opened.
      if (!other && this.lives.knows(rig)) return undefined;
      await other?.mailbox.sync();
      if (!other || other.mailbox.lost) await this.lives.closeAbandoned(rig);
      else if (isLive(other.rig.state)) return other;
      else await other.gone;
      // A hibernated rig that is arriving from another host keeps its claim.
      if (!other && (await claims.get(rig))) await pause(clock, TAKEOVER_WAIT.pollMs);
      return undefined;
    }
    for (let polls = 0; polls < TAKEOVER_WAIT.polls; polls++) {
      const held = await claims.get(rig);
      if (!held) return undefined;
      if (held.lostBy === null) break;
      await pause(clock, TAKEOVER_WAIT.pollMs);
    }
    throw new OnOtherHost(host);
  }

  private async create({ id, opening, claim, evicted }: Granted): Promise<LiveRig> {
    const { store, lease, clock } = this.core;
    const { workspace, conversation, by, lifetimeMs, endsBy = Number.POSITIVE_INFINITY, spec } = opening;
    try {
      const replaces = claim.previous === null ? null : await replacedBy(opening, claim.previous, store);
      const now = clock.now();
      const data: RigSpec = {
        ...spec,
        host: { id: lease.id, name: lease.card.name },
        expires_at: isoTime(Math.min(now + lifetimeMs, endsBy)),
        replaces,
        evicted: evicted.length > 0 ? evicted : undefined,
      };
      const event = { type: 'RigRequested', data, at: isoTime(now), by, workspace, conversation } as const;
      await store.append(rigStream(id), { version: 0, epoch: claim.epoch, claim: id }, [event]);
      return opening.launcher.launch(initialRig(id, { ...event, version: 1 }), claim.epoch);
    } catch (error) {
      // The event may have been stored. If the store is still down, a later heartbeat finds the abandoned claim.
      await this.lives.closeAbandoned(id).catch(() => {});
      throw error instanceof AppendConflict
        ? new Outage('This server was cut off from the database. Try again.')
        : error;
    }
  }

  /** Evicts one rig, or returns what to wait for. Throws if there is no way to make room. */
  private async makeRoom(attempt: Attempt, missingBytes: number, outlook: BudgetView): Promise<Wait | undefined> {
    const { claims, lease } = this.core;
    const { opening, victims } = attempt;
    const { leaving, comingBytes } = outlook;
    const isStray = ({ rig, host, memoryBytes }: HeldClaim): boolean =>
      host === lease.id && memoryBytes > 0 && !this.lives.knows(rig);
    const stray = (await claims.all()).find(isStray);
    if (stray) return () => this.lives.closeAbandoned(stray.rig);

    if (missingBytes <= comingBytes) {
      this.budget.waiting.add(attempt);
      attempt.hasCheckedActivity = false;
      // An open that has evicted rigs waits for those, and leaves the memory of other closing rigs to other opens.
      const own = leaving.filter((live) => victims.includes(live));
      const awaited = own.length > 0 ? own : leaving;
      return () => Promise.race(awaited.map(({ memory }) => memory.untilSettled()));
    }
    if (!attempt.hasCheckedActivity) {
      attempt.hasCheckedActivity = true;
      return () => this.budget.checkActivity(attempt);
    }
    const victim = await this.budget.victimFor(attempt, missingBytes - comingBytes);
    const evictedBy = victim.rig.workspace === opening.workspace ? opening.by : undefined;
    const after = await victim.mailbox.send({ type: 'Evict', evictedBy });
    if ((after.closeReason ?? after.hibernating?.reason) === 'evicted') victims.push(victim);
    return undefined;
  }
}
