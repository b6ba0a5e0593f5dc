import { EventEmitter } from 'node:events';
import pLimit from 'p-limit';
import { type Actor, createActor, transition } from 'xstate';
import { rigStream } from '../events/rig-events.js';
import type { EventStore } from '../events/store.js';
import { unlessAborted } from '../protocol/abort.js';
import { isoTime } from '../protocol/units.js';
import { affairsAfter } from './affairs.js';
import { type Decided, type Decision, NOTHING } from './decision.js';
import type { Clock, Log } from './ports.js';
import { decide, type RigCommand } from './rig-decider.js';
import { rigMachine } from './rig-machine.js';
import { isLive, isRigEvent, type Rig, rigOf, snapshotOf } from './rig.js';
import { type Counted, TALLY_INTERVAL_MS, Tally } from './tally.js';

/** Facts that are summed before they are stored. They count until `stored` is called, so an append that fails loses none. */
export interface Sums {
  peek(): { events: Decided[]; stored(): void };
}

/** Takes one rig's commands one at a time: decide, append, then transition. It orders decisions, never work. */
export class Mailbox {
  private readonly inTurn = pLimit(1);
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly tally = new Tally();
  private readonly sums = new Set<Sums>([this.tally]);
  private readonly actor: Actor<typeof rigMachine>;
  readonly epoch: number;
  private readonly services: { store: EventStore; clock: Clock; log: Log };
  private current: Rig;
  private cancelFlush: (() => void) | undefined;

  constructor(rig: Rig, epoch: number, services: Mailbox['services']) {
    this.current = rig;
    this.epoch = epoch;
    this.services = services;
    this.actor = createActor(rigMachine, { input: rig, snapshot: snapshotOf(rig) }).start();
  }

  get rig(): Rig {
    return this.current;
  }

  /** Resolves with the rig once the command's events are durable, or rejects with the refusal. */
  send(command: RigCommand): Promise<Rig> {
    return this.amend((rig, now) => decide(rig, command, now));
  }

  /** The same, for a decider of the rig's other affairs. */
  amend(decider: (rig: Rig, now: number) => Decision): Promise<Rig> {
    return this.inTurn(async () => {
      const now = this.services.clock.now();
      const { events, refusal } = decider(this.current, now);
      if (events.length > 0) await this.append(events, now);
      if (refusal) throw refusal;
      return this.current;
    });
  }

  /** Records a chatty fact: the first of its kind at once, and repeats as a sum, ahead of whatever is stored next. */
  count(event: Counted): void {
    const { clock } = this.services;
    if (this.tally.add(event, clock.now())) this.flush();
    else this.cancelFlush ??= clock.at(clock.now() + TALLY_INTERVAL_MS, () => this.flush());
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
  storeSums(): Promise<void> {
    return this.inTurn(() => this.append(NOTHING.events, this.services.clock.now()));
  }

  private flush(): void {
    const { log } = this.services;
    this.cancelFlush?.();
    this.cancelFlush = undefined;
    this.storeSums().catch((err: unknown) =>
      log.error({ err, rig: this.current.id }, 'Connections were not recorded, and will be with the next event'),
    );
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
    const ofLifecycle = events.filter(isRigEvent);
    let trial = this.actor.getSnapshot();
    for (const event of ofLifecycle) {
      if (!trial.can(event)) throw new Error(`Rig ${id} cannot take ${event.type} while ${state}.`);
      if (event !== ofLifecycle.at(-1)) [trial] = transition(rigMachine, trial, event);
    }
    await this.services.store.append(rigStream(id), { version, epoch: this.epoch }, events);
    for (const each of sums) each.stored();
    for (const event of events) {
      if (isRigEvent(event)) this.actor.send(event);
      const next = this.current.version + 1;
      this.current = rigOf(this.actor.getSnapshot(), affairsAfter(this.current, { ...event, version: next }), next);
    }
    this.changes.emit('change');
  }
}
