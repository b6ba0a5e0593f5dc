import { deepEqual } from 'node:assert/strict';
import { openDatabase } from '../../../src/adapters/sqlite/database.js';
import { Outage } from '../../../src/events/store/store.js';
import { RigyardError } from '../../../src/protocol/errors.js';
import { FakeBackend } from '../../support/stand-in-backend.js';
import { FakeClock, GB, MINUTE, standInCore } from '../../support/stand-in-core.js';
import { Hazards } from './hazards.js';
import { checkAtRest, checkLog, checkNothingLeft } from './invariants.js';

const unending = () => new AbortController().signal;
const checkpointOf = async (core, caller, n) => (await core.checkpoints.list(caller)).at(-1 - (n % 2))?.id ?? '';

/** What callers ask. One that succeeds may give the event that its reply vouches for. */
export const REQUESTS = {
  open: (core, _id, caller, n) =>
    core.start(n % 4 ? { conversation: `c${n % 4}` } : {}, caller).then(({ id }) => [id, 'RigRequested']),
  openLasting: (core, _id, caller, n) =>
    core
      .start({ lasting: true, conversation: n % 4 ? `c${n % 4}` : null }, caller)
      .then(({ id }) => [id, 'RigRequested']),
  makeLasting: (core, id, caller) => core.lasting.make(caller, id, unending()),
  hibernate: (core, id, caller) => core.lasting.hibernate(caller, id, unending()).then(() => [id, 'RigHibernated']),
  undo: (core, id, caller) => core.forks.rewind(caller, id, { undo: true }, {}).then(() => [id, 'RigRewound']),
  promote: (core, id, caller, n) => core.forks.promote(caller, id, { close_others: n % 2 === 0 }, {}),
  poke: (core, id, caller) => core.act(id, 'poke', caller).then(({ action_id }) => [id, 'ActionEnded', action_id]),
  look: (core, id, caller) => core.act(id, 'look', caller).then(({ action_id }) => [id, 'ActionEnded', action_id]),
  hang: (core, id, caller) => core.act(id, 'hang', caller),
  cancel: async (core, id, caller) =>
    core.rigs.cancel(caller, id, Object.keys(core.held().find((rig) => rig.id === id)?.actions ?? {})[0]),
  async watch(core, id, caller, n) {
    const leave = new AbortController();
    core.clock.at(core.clock.now() + n * MINUTE, () => leave.abort(new RigyardError('cancelled', 'It left.')));
    const opened = (input) => void input(Buffer.from('typed')).catch(() => {}); // The log has the refusal.
    await core.rigs.view(caller, id, 'screen', {}, { signal: leave.signal, opened, show: async () => {} });
  },
  park: (core, id, caller) =>
    core.rigs
      .park(caller, id, unending())
      .then(({ state }) => [id, { hibernating: 'RigHibernating', hibernated: 'RigHibernated' }[state] ?? 'RigParked']),
  take: (core, id, caller) => core.rigs.control(caller, id, 'TakeControl').then(() => [id, 'ControlTaken']),
  release: (core, id, caller) => core.rigs.control(caller, id, 'ReleaseControl'),
  close: (core, id, caller) =>
    core.rigs.close(caller, id).then(({ state }) => [id, state === 'failed' ? 'RigFailed' : 'RigClosing']),
  fork: (core, id, caller, n) => core.forks.fork(caller, id, { count: 1 + (n % 2) }, {}).then(() => [id, 'RigForked']),
  save: (core, id, caller) => core.forks.checkpoint(caller, id, null, {}).then(() => [id, 'CheckpointMade']),
  rewind: (core, id, caller) => core.forks.rewind(caller, id, {}, {}).then(() => [id, 'RigRewound']),
  keep: async (core, _id, caller, n) =>
    core.checkpoints.keep(caller, await checkpointOf(core, caller, n), (n + 1) * MINUTE),
  reopen: async (core, _id, caller, n) =>
    core.checkpoints.open(caller, await checkpointOf(core, caller, n), {}, { signal: unending() }),
  forget: async (core, _id, caller, n) => core.checkpoints.remove(caller, await checkpointOf(core, caller, n)),
};

/** What else befalls the server, beside the fault that any step may bring. */
export const MISHAPS = {
  badBoot: ({ hazards }, n) => hazards.boots.push(n % 2 ? 'slow' : 'fail'),
  melt: ({ backend: { machines } }, n) => [...machines.values()][n % machines.size]?.lose('It melted.'),
  powerCut({ backend, hazards }) {
    for (const machine of backend.machines.values()) machine.hasEnded = true;
    hazards.server.dead = true;
  },
  land: ({ hazards }) => hazards.landDelayed(),
  beat: ({ hazards }) => void hazards.server.lease.beat(),
  wait: (world, n) => world.wait(n < 8 ? n * 300 : n * MINUTE),
  reload: (world, n) => world.stop(n % 3 ? 'leave' : 'close'),
};

/** A store, machines and a clock, and one server after another on them. */
export class World {
  budgetRigs = 3;
  db = openDatabase(':memory:');
  backend = new FakeBackend();
  clock = new FakeClock();
  hazards: Hazards;
  core;
  /** The present server's requests that have no reply yet. */
  waiting = new Set<{ name: string; id: string }>();
  vouched = [];
  surprises = [];

  constructor(lags: number[]) {
    this.hazards = new Hazards(this.clock, lags);
    this.hazards.onPoke = (id, actionId) => {
      const machine = this.backend.machines.get(this.core?.held().find((rig) => rig.id === id)?.machine.machine_id);
      if (machine) machine.memory += `${actionId} `;
    };
  }

  /** Plays the steps, lets every rig run out, and checks the invariants on the way. */
  async play(steps) {
    try {
      await this.playOut(steps);
    } catch (error) {
      const events = this.db.prepare('SELECT body FROM events ORDER BY position').pluck().all();
      const log = events.map((body) => JSON.parse(body)).map(({ stream, type }) => `${stream.slice(-4)} ${type}`);
      error.message += `\nFaults: ${this.hazards.struck.join('; ')}\nLog: ${log.join(', ')}`;
      throw error;
    } finally {
      this.closeAbandoned();
    }
  }

  private async playOut(steps) {
    await this.revive();
    for (const { name, caller, n = 0, together, fault } of steps) {
      if (fault) this.hazards.next = { ...fault, at: this.hazards.points + fault.after };
      if (name in MISHAPS) await MISHAPS[name](this, n);
      else this.request(name, caller, n);
      if (together) continue;
      await this.revive();
      if (!this.hazards.troubled) await checkAtRest(this);
    }
    this.hazards.next = undefined;
    await this.wait(MINUTE);
    await checkAtRest(this);
    await this.wait(150 * MINUTE);
    await checkNothingLeft(this);
    await this.core.stop();
    await checkLog(this);
    this.closeAbandoned();
    deepEqual(this.surprises, []);
  }

  /** Once the store is back, late writes land, and a beat follows. */
  async wait(ms: number) {
    const { hazards, clock } = this;
    const end = clock.now() + ms;
    await this.revive();
    do {
      const mendedAt = Math.max(hazards.downUntil, clock.now());
      if (hazards.troubled && mendedAt + 3000 <= end) {
        await this.advanceTo(mendedAt);
        hazards.troubled = false;
        await hazards.landDelayed();
        hazards.announceReturn();
        void hazards.server.lease.beat();
        await this.advanceTo(clock.now() + 3000);
      } else await this.advanceTo(end, !hazards.troubled);
      await this.revive();
    } while (clock.now() < end);
  }

  async stop(rigs: 'close' | 'leave') {
    await this.revive();
    this.core.stop(rigs).catch((error) => this.note(error));
    await this.hazards.rest();
    this.hazards.server.dead = true;
    await this.revive();
  }

  private async advanceTo(end: number, untilTrouble = false) {
    const { hazards, clock } = this;
    for (await hazards.rest(); !hazards.server.dead && !(untilTrouble && hazards.troubled); await hazards.rest()) {
      if (!clock.fireNext(end)) return;
    }
  }

  private request(name: string, caller, n: number) {
    const ids = this.core.held().map(({ id }) => id);
    const request = { name, id: ids[n % ids.length] ?? 'rig_none' };
    const { waiting } = this;
    waiting.add(request);
    REQUESTS[name](this.core, request.id, caller, n)
      .then(
        (vouched) => Array.isArray(vouched) && this.vouched.push(vouched),
        (error) => (error instanceof RigyardError && error.code !== 'internal') || this.surprises.push(error),
      )
      .finally(() => waiting.delete(request));
  }

  /** Comes to rest with a server that runs. One that fails to start exits, and is started again after the outage. */
  private async revive() {
    const { hazards, clock } = this;
    for (await hazards.rest(); !this.core || hazards.server.dead; await hazards.rest()) {
      this.closeAbandoned();
      clock.time = Math.max(clock.time, hazards.downUntil);
      const { db, backend } = this;
      const wire = (core) => hazards.wire(core);
      const limits = { budgetBytes: this.budgetRigs * GB, poolSize: 1, lastingLifetimeMs: 140 * MINUTE };
      standInCore({ after: { db, backend, clock }, ...limits, wire }).then(
        (core) => (this.core = core),
        (error) => this.note(error),
      );
    }
  }

  private closeAbandoned() {
    this.hazards.server.dead = true;
    for (const { err } of this.core?.faults ?? []) this.note(err);
    // Its ports are dead, so this only ends its real timers.
    this.core?.stop().catch((error) => this.note(error));
    this.core = undefined;
    this.waiting = new Set();
  }

  private note(error: unknown) {
    if (!(error instanceof Outage)) this.surprises.push(error);
  }
}
