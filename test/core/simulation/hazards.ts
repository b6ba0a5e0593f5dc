import { setImmediate as nextTurn } from 'node:timers/promises';
import { HostLease } from '../../../src/actors/cluster/host-lease.js';
import { pause } from '../../../src/actors/host/pause.js';
import { BootFailure } from '../../../src/actors/host/machine.js';
import { soloRoster } from '../../../src/adapters/sqlite/roster.js';
import { Outage } from '../../../src/events/store/store.js';
import { unlessAborted } from '../../../src/protocol/abort.js';

/** A fault there is no other than one before the read. */
const AFTER_READ = /^after .*\.(read\w+|get|all|list|bytes)$/;
const forever = () => new Promise(() => {});
const CALLS = {
  store: ['append', 'readStream', 'readLast', 'readAll', 'readRaw'],
  claims: ['claim', 'reserveMemory', 'releaseMemory', 'setLasting', 'release', 'takeOver', 'get', 'all'],
  backend: [
    'list',
    'start',
    'restore',
    'adopt',
    'spare',
    'destroy',
    'salvage',
    'makeDurable',
    'freeze',
    'thaw',
    'save',
    'take',
    'discard',
  ],
  snapshots: ['list', 'bytes', 'flush', 'remove'],
};

/**
 * Stands between a server and all that outlives it. Each call has two points, before its effect and after it, at which
 * the server can crash or the store go away.
 */
export class Hazards {
  /** How many were passed. */
  points = 0;
  struck: string[] = [];
  acknowledged = [];
  /** The actions that reached a machine, each with what the log then held. */
  effects: { rig: string; actionId: string; head: number }[] = [];
  /** Called as a mutating action reaches its machine. */
  onPoke = (_rig: string, _actionId: string) => {};
  /** Strikes at that count of points, or at the next point that it can. An outage that is `late` delays a write. */
  next: { at: number; outageMs?: number; late?: boolean } | undefined;
  /** What the coming boots do. */
  boots: ('slow' | 'fail')[] = [];
  downUntil = 0;
  /** Since the last beat that went well. */
  troubled = false;
  server = { dead: false, lease: undefined };
  private delayed = [];
  private listeners = new Set<() => void>();
  private busy = 0;
  private turns = 0;
  private readonly lags: number[];
  private readonly clock;

  /** `lags` are the turns of the event loop that the points take, in rotation. */
  constructor(clock, lags: number[]) {
    this.clock = clock;
    this.lags = lags;
  }

  /** Resolves when nothing more happens unless time passes. */
  async rest() {
    for (let still = 0, seen = -1; still < 3; seen = this.turns) {
      await nextTurn();
      still = this.busy === 0 && seen === this.turns ? still + 1 : 0;
    }
  }

  /** Lets the writes land that were given up for lost. */
  async landDelayed() {
    await Promise.allSettled(this.delayed.splice(0).map((write) => write()));
  }

  /** As a real store does when it is back. */
  announceReturn() {
    for (const listener of this.listeners) listener();
  }

  /** The ports of a new server. The last one is dead from here on. */
  wire(core) {
    this.server.dead = true;
    const server = (this.server = { dead: false, lease: undefined });
    const clock = {
      now: this.clock.now,
      uptime: this.clock.uptime,
      jumps: this.clock.jumps,
      onJump: this.clock.onJump,
      at: (at, run) => this.clock.at(at, () => server.dead || run()),
      after: (ms, run) => this.clock.after(ms, () => server.dead || run()),
    };
    const guard = (kind: string, port) => {
      const guarded = Object.create(port);
      for (const name of CALLS[kind].filter((each) => port[each])) {
        guarded[name] = async (...args) => {
          if (name === 'start' || name === 'restore') await this.boot(clock, args.at(-1));
          // A save waits for its turn on the machine, which time may have to bring.
          const result = await (name === 'save'
            ? port.save({
                ...args[0],
                pausing: (work, isLast) => args[0].pausing(() => this.call(server, 'backend.save', work), isLast),
              })
            : this.call(server, `${kind}.${name}`, () => port[name](...args)));
          if (name === 'append') this.acknowledged.push(...result);
          return result?.lost ? guard('backend', result) : result;
        };
      }
      return guarded;
    };
    const listeners = (this.listeners = new Set());
    const onAppend = (listener) => (listeners.add(listener), () => listeners.delete(listener));
    core.store.onAppend(() => this.announceReturn());
    const claims = guard('claims', core.claims);
    server.lease = new HostLease(soloRoster(core.lease.id, claims), core.lease.card, core.log);
    const toy = core.surfaces.get('toy');
    const actions = Object.entries(toy.definition.actions).map(([name, action]) => {
      const run = async (input, context) => {
        await this.call(server, 'action', async () =>
          this.effects.push({ rig: context.rig.id, actionId: context.actionId, head: Number(await core.store.head()) }),
        );
        if (name === 'poke') this.onPoke(context.rig.id, context.actionId);
        return action.run(input, context);
      };
      return [name, { ...action, run }];
    });
    return {
      ...core,
      clock,
      claims,
      lease: server.lease,
      store: Object.assign(guard('store', core.store), { onAppend }),
      snapshots: guard('snapshots', core.snapshots),
      backends: new Map([['fake', guard('backend', core.backends.get('fake'))]]),
      surfaces: new Map([['toy', { ...toy, definition: { ...toy.definition, actions: Object.fromEntries(actions) } }]]),
    };
  }

  private async boot(clock, signal: AbortSignal) {
    const fate = this.boots.shift();
    if (fate === 'slow') await unlessAborted(pause(clock, 2000), signal);
    if (fate === 'fail') throw new BootFailure('It did not boot.', '');
  }

  private async call(server, name: string, effect: () => Promise<unknown>) {
    this.busy++;
    try {
      if (await this.survives(server, `before ${name}`, effect)) {
        const result = await effect();
        if (await this.survives(server, `after ${name}`)) return result;
      }
    } finally {
      this.busy--;
    }
    return forever();
  }

  private async survives(server, point: string, effect?: () => Promise<unknown>) {
    if (server.dead) return false;
    for (let lag = this.lags[this.turns++ % this.lags.length]; lag > 0; lag--) await nextTurn();
    if (server.dead || AFTER_READ.test(point)) return !server.dead;
    const index = this.points++;
    const isRemote = / (store|claims)\./.test(point);
    const { at = Number.POSITIVE_INFINITY, outageMs, late } = this.next ?? {};
    const strikes = index >= at && (outageMs === undefined || isRemote);
    if (strikes) this.next = undefined;
    if (strikes) this.struck.push(`${outageMs === undefined ? 'a crash' : `an outage of ${outageMs} ms`} ${point}`);
    if (strikes && outageMs === undefined) server.dead = true;
    else if (strikes || (isRemote && this.clock.now() < this.downUntil)) {
      if (strikes) this.downUntil = this.clock.now() + outageMs;
      if (strikes && late && /before .*\.(append|claim)$/.test(point)) this.delayed.push(effect);
      this.troubled = true;
      throw new Outage('The store cannot be reached.');
    }
    return !server.dead;
  }
}
