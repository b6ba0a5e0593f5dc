import { EventEmitter } from 'node:events';
import pLimit from 'p-limit';
import { type Actor, createActor, transition } from 'xstate';
import { rigStream } from '../events/rig-events.js';
import type { EventStore } from '../events/store.js';
import { isoTime } from '../protocol/units.js';
import type { Clock } from './ports.js';
import { type Rig, rigOf, snapshotOf } from './rig.js';
import { decide, type RigCommand } from './rig-decider.js';
import { rigMachine } from './rig-machine.js';

/** Takes one rig's commands one at a time: decide, append, then transition. It orders decisions, never work. */
export class Mailbox {
  private readonly inTurn = pLimit(1);
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly actor: Actor<typeof rigMachine>;
  private readonly epoch: number;
  private readonly store: EventStore;
  private readonly clock: Clock;
  private current: Rig;

  constructor(rig: Rig, epoch: number, store: EventStore, clock: Clock) {
    this.current = rig;
    this.epoch = epoch;
    this.store = store;
    this.clock = clock;
    this.actor = createActor(rigMachine, { input: rig, snapshot: snapshotOf(rig) }).start();
  }

  get rig(): Rig {
    return this.current;
  }

  /** Resolves with the rig once the command's events are durable, or rejects with the refusal. */
  send(command: RigCommand): Promise<Rig> {
    return this.inTurn(async () => {
      const now = this.clock.now();
      const { id, version, workspace, conversation } = this.current;
      const decision = decide(this.current, command, now);
      const events = decision.events.map((event) => ({ ...event, at: isoTime(now), workspace, conversation }));
      if (events.length > 0) {
        // XState would ignore an illegal event in silence, and by then it would be in the log.
        let trial = this.actor.getSnapshot();
        for (const event of events) {
          if (!trial.can(event)) throw new Error(`Rig ${id} cannot take ${event.type} while ${this.current.state}.`);
          if (event !== events.at(-1)) [trial] = transition(rigMachine, trial, event);
        }
        await this.store.append(rigStream(id), { version, epoch: this.epoch }, events);
        for (const event of events) this.actor.send(event);
        this.current = rigOf(this.actor.getSnapshot(), version + events.length);
        this.changes.emit('change');
      }
      if (decision.refusal) throw decision.refusal;
      return this.current;
    });
  }

  onChange(listener: () => void): () => void {
    this.changes.on('change', listener);
    return () => this.changes.off('change', listener);
  }
}
