import { EventEmitter } from 'node:events';
import pLimit from 'p-limit';
import { type Actor, createActor, transition } from 'xstate';
import { AppendConflict, eventsOf, type EventStore, Outage } from '../../events/store/store.js';
import { rigStream } from '../../events/streams.js';
import { unlessAborted } from '../../protocol/abort.js';
import { SYSTEM } from '../../protocol/principal.js';
import { isOver } from '../../protocol/rig.js';
import { isoTime } from '../../protocol/units.js';
import { InputSizes } from '../actions/input-sizes.js';
import { RefusalSums } from '../actions/refusals.js';
import type { Claims } from '../cluster/claims.js';
import type { Clock, Log } from '../host/machine.js';
import { pause } from '../host/pause.js';
import { affairsAfter } from './affairs.js';
import { ClockJumps } from './clock-jumps.js';
import { decide, endUse, type RigCommand } from './decide.js';
import { by, type Decided, type Decision, NOTHING } from './decision.js';
import { evolve, isLifecycleEvent, isLive, type Rig, rigOf, snapshotOf } from './rig.js';
import { rigMachine } from './statechart.js';
import { type Counted, Tally, TALLY_INTERVAL_MS } from './tally.js';

/** Facts that are summed before they are stored. They count until `stored` is called, so an append that fails loses none. */
export interface Sums {
  peek(): { events: Decided[]; stored(): void };
}

export interface MailboxServices {
  store: EventStore;
  claims: Claims;
  clock: Clock;
  log: Log;
}

type Decider = (rig: Rig, now: number) => Decision;

const INSIST_MS = 250;

/** Takes one rig's commands one at a time: decide, append, then transition. It orders decisions, never work. */
export class Mailbox {
  /** What `insist` last had to wait out. */
  outage: Outage | undefined;
  readonly clockJumps: ClockJumps;
  readonly inputSizes = new InputSizes();
  private readonly inTurn = pLimit(1);
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly tally = new Tally();
  private readonly refusals = new RefusalSums();
  private readonly sums: Set<Sums>;
  private actor: Actor<typeof rigMachine>;
  readonly epoch: number;
  private readonly services: MailboxServices;
  private current: Rig;
  private cancelFlush: (() => void) | undefined;
  private doubted = false;
  /** An append that failed in an outage. It may yet turn up in the log, until another has taken its version. */
  private unsure: { version: number; sumsStored(): void } | undefined;
  /** What such appends started. Their callers were refused, so nothing else would end it. */
  private readonly phantoms = new Set<unknown>();
  private dispossessed = false;
  private stopped = false;

  constructor(rig: Rig, epoch: number, services: MailboxServices) {
    this.current = rig;
    this.epoch = epoch;
    this.services = services;
    this.clockJumps = new ClockJumps(services.clock, rig.spec.idle_ms);
    this.sums = new Set<Sums>([this.clockJumps, this.tally, this.refusals]);
    this.actor = createActor(rigMachine, { input: rig, snapshot: snapshotOf(rig) }).start();
  }

  get rig(): Rig {
    return this.current;
  }

  /** Whether another host has taken the rig over. From then on this one only reads its stream. */
  get lost(): boolean {
    return this.dispossessed;
  }

  /** Resolves with the rig once the command's events are durable, or rejects with the refusal. */
  send(command: RigCommand): Promise<Rig> {
    return this.amend((rig, now) => decide(rig, command, now));
  }

  /** The same, for a decider of the rig's other affairs. */
  amend(decider: Decider): Promise<Rig> {
    return this.inTurn(async () => {
      const { refusal } = await this.carryOut(decider, false);
      if (refusal) throw refusal;
      return this.current;
    });
  }

  /** For what has happened, and so has to be recorded: outlasts an outage. It must give no events a second time. */
  async sendThroughOutage(command: RigCommand | Decider): Promise<Rig> {
    for (;;) {
      try {
        return await (typeof command === 'function' ? this.amend(command) : this.send(command));
      } catch (error) {
        if (!(error instanceof Outage) || this.lost) throw error;
        this.outage = error;
        await pause(this.services.clock, INSIST_MS);
      }
    }
  }

  /** The rig is the next server's. Whatever sends a command from here on waits for ever, as if this process had ended. */
  stop(): void {
    this.stopped = true;
  }

  /** Nothing more is decided until the store has confirmed the rig's state and lease. */
  doubt(): void {
    this.doubted = true;
  }

  /** Clears up any doubt now. */
  async settle(): Promise<void> {
    if (this.unsure) this.doubt();
    if (this.doubted) await this.inTurn(() => this.catchUp());
  }

  /** Records a chatty fact: the first of its kind at once, and repeats as a sum, ahead of whatever is stored next. */
  count(event: Counted): void {
    if (this.tally.add(event, this.services.clock.now())) this.flush();
    else this.flushSoon();
  }

  /** Stores these ahead of whatever is stored next, so that they keep their place, and the rig's end loses none. */
  include(sums: Sums): Disposable {
    this.sums.add(sums);
    return { [Symbol.dispose]: () => void this.sums.delete(sums) };
  }

  onChange(listener: () => void): () => void {
    this.changes.on('change', listener);
    return () => this.changes.off('change', listener);
  }

  async until(holds: (rig: Rig) => boolean, signal: AbortSignal): Promise<Rig> {
    while (!holds(this.rig)) {
      let stop = (): void => {};
      await unlessAborted(new Promise<void>((resolve) => (stop = this.onChange(resolve))), signal).finally(() =>
        stop(),
      );
    }
    return this.rig;
  }

  /** Stores all sums now. */
  async storeSums(): Promise<void> {
    await this.inTurn(() => this.carryOut(() => NOTHING, true));
  }

  private flushSoon(): void {
    this.cancelFlush ??= this.services.clock.after(TALLY_INTERVAL_MS, () => this.flush());
  }

  /** A decision's events as they are to be stored now. A refusal that repeats an earlier one is summed instead. */
  private toStore({ events }: Decision, now: number): Decided[] {
    const kept = events.filter((event) => event.type !== 'ActionRefused' || !this.refusals.take(event, now));
    if (kept.length < events.length) this.flushSoon();
    return kept.map((event) => this.inputSizes.addTo(event));
  }

  private flush(): void {
    const { log } = this.services;
    this.cancelFlush?.();
    this.cancelFlush = undefined;
    this.storeSums().catch((err: unknown) =>
      log.error({ err, rig: this.current.id }, 'Sums were not recorded, and will be with the next event'),
    );
  }

  private async carryOut(decider: Decider, evenSums: boolean): Promise<Decision> {
    for (let conflictAt: number | undefined; ; ) {
      if (this.stopped) await new Promise(() => {});
      if (this.doubted) await this.catchUp();
      const { id, state, version } = this.current;
      if (this.lost && !isOver(state)) throw new Outage(`This server was cut off for too long, and has lost ${id}.`);
      const now = this.services.clock.now();
      // A decision must not rest on deadlines that a jump of the clock has outdated.
      const decision = isLive(state) && this.clockJumps.peek().events.length > 0 ? null : decider(this.current, now);
      try {
        if (decision === null) {
          await this.append([], this.services.clock.now());
          continue;
        }
        const events = this.toStore(decision, now);
        if (evenSums || events.length > 0) await this.append(events, now);
        return decision;
      } catch (error) {
        if (!(error instanceof AppendConflict) || conflictAt === version) throw error;
        conflictAt = version;
      }
    }
  }

  private async catchUp(): Promise<void> {
    if (!this.doubted || isOver(this.current.state)) return;
    const { store, claims, clock } = this.services;
    const { id, version } = this.current;
    const held = await claims.get(id);
    const wasLost = this.lost;
    let rig = this.current;
    for await (const event of eventsOf(store, rigStream(id), version)) {
      rig = evolve(rig, event);
      if (event.type === 'ActionStarted' || event.type === 'ViewOpened')
        this.phantoms.add(event.data.action_id ?? event.data.view_id);
    }
    this.dispossessed ||= held?.epoch !== this.epoch;
    this.doubted = this.lost;
    if (rig.version > version) {
      if (this.unsure?.version === version) this.unsure.sumsStored();
      this.unsure = undefined;
      this.current = rig;
      this.actor = createActor(rigMachine, { input: rig, snapshot: snapshotOf(rig) }).start();
    }
    if (rig.version > version || this.lost !== wasLost) this.changes.emit('change');
    const ends = endUse(rig, 'interrupted', (each) => this.phantoms.has(each));
    if (ends.length > 0 && !this.lost) await this.append(by(SYSTEM, ...ends), clock.now());
    this.phantoms.clear();
  }

  private async append(decided: readonly Decided[], now: number): Promise<void> {
    const { id, version, workspace, conversation, state } = this.current;
    const sums = [...this.sums].map((each) => each.peek());
    const events = [...(isLive(state) ? sums.flatMap((each) => each.events) : []), ...decided].map((event) => ({
      ...event,
      at: isoTime(now),
      workspace,
      conversation,
    }));
    if (events.length === 0) return;

    // XState would ignore an illegal event in silence, and by then it would be in the log.
    const ofLifecycle = events.filter(isLifecycleEvent);
    let trial = this.actor.getSnapshot();
    for (const event of ofLifecycle) {
      if (!trial.can(event)) throw new Error(`Rig ${id} cannot take ${event.type} while ${state}.`);
      if (event !== ofLifecycle.at(-1)) [trial] = transition(rigMachine, trial, event);
    }
    const sumsStored = (): void => {
      for (const each of sums) each.stored();
    };
    try {
      await this.services.store.append(rigStream(id), { version, epoch: this.epoch, claim: id }, events);
    } catch (error) {
      if (error instanceof Outage) this.unsure = { version, sumsStored };
      this.doubt();
      throw error;
    }
    this.unsure = undefined;
    sumsStored();
    for (const event of events) {
      if (isLifecycleEvent(event)) this.actor.send(event);
      const next = this.current.version + 1;
      this.current = rigOf(this.actor.getSnapshot(), affairsAfter(this.current, { ...event, version: next }), next);
    }
    this.inputSizes.keepOnly(this.current.actions);
    this.changes.emit('change');
  }
}
