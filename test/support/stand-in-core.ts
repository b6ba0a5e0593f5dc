import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import { OWNER } from '../../src/actors/access/owner.js';
import { HostLease } from '../../src/actors/cluster/host-lease.js';
import { sqliteAuditIndex } from '../../src/adapters/sqlite/audit-index.js';
import { sqliteClaims } from '../../src/adapters/sqlite/claims.js';
import { openDatabase } from '../../src/adapters/sqlite/database.js';
import { sqliteEventStore } from '../../src/adapters/sqlite/event-store.js';
import { sqliteProjections } from '../../src/adapters/sqlite/projections.js';
import { soloRoster } from '../../src/adapters/sqlite/roster.js';
import { sqliteVault } from '../../src/adapters/sqlite/vault.js';
import { reportingDamage } from '../../src/events/store/damage-report.js';
import { unlessAborted } from '../../src/protocol/abort.js';
import { ruleCovers } from '../../src/protocol/rule-matching.js';
import { openRequest } from '../../src/protocol/requests.js';
import { startService } from '../../src/service/start-service.js';
import { FakeBackend } from './stand-in-backend.js';

export const MINUTE = 60_000;
export const GB = 1024 ** 3;
const member = { ...OWNER, role: 'member' } as const;
export const ADA = { ...member, name: 'ada' };
export const BOB = { ...member, name: 'bob' };
export const ADMIN = { ...member, name: 'root', role: 'admin' } as const;
export const VIEWER = { ...member, name: 'vic', role: 'viewer' } as const;
export const AGENT = { ...member, name: 'bot', kind: 'agent', person: 'ada' } as const;

/** Everything here is in memory, so a few turns of the event loop finish whatever can finish. */
export async function settle() {
  for (let turn = 0; turn < 30; turn++) await nextTurn();
}

export class FakeClock {
  time = Date.parse('2030-01-01T00:00:00Z');
  timers = new Set<{ at: number; callback: () => void; isDelay?: boolean }>();
  now = () => this.time;
  at = (at: number, callback: () => void, isDelay = false) => {
    const timer = { at, callback, isDelay };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  };
  after = (ms: number, callback: () => void) => this.at(this.time + ms, callback, true);

  bootedAt = this.time - 60 * MINUTE;
  uptime = () => this.time - this.bootedAt;
  jumped = { setMs: 0, sleptMs: 0 };
  jumps = () => this.jumped;
  listeners = new Set<() => void>();
  onJump = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };
  /** The home's record of this clock. */
  record;

  /** Sets the clock, with no time passing. */
  jump(ms: number) {
    this.bootedAt += ms;
    this.skip(ms, 'setMs');
  }

  /** Time passes, and nothing runs. */
  sleep(ms: number) {
    this.skip(ms, 'sleptMs');
  }

  /** The host is off for that long, and boots. */
  reboot(ms: number) {
    this.bootedAt = this.time += ms;
  }

  private skip(ms: number, kind: 'setMs' | 'sleptMs') {
    this.time += ms;
    this.jumped = { ...this.jumped, [kind]: this.jumped[kind] + ms };
    for (const timer of this.timers) if (timer.isDelay) timer.at += ms;
    for (const listener of this.listeners) listener();
  }

  async advance(ms: number) {
    const end = this.time + ms;
    do await settle();
    while (this.fireNext(end));
  }

  /** Moves on to the next timer, or else to `end`. */
  fireNext(end: number) {
    const [next] = [...this.timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
    this.time = next ? Math.max(this.time, next.at) : end;
    this.timers.delete(next);
    next?.callback();
    return next !== undefined;
  }
}

class FakeBlobs {
  kept = new Map();
  clock;

  constructor(clock) {
    this.clock = clock;
  }

  put = async (bytes) => {
    const hash = createHash('sha256').update(bytes).digest('hex');
    this.kept.set(hash, { hash, content: bytes, bytes: bytes.length, storedAt: this.clock.now() });
    return hash;
  };
  get = async (hash) => this.kept.get(hash)?.content;
  list = () => [...this.kept.values()];
  remove = async (hash) => void this.kept.delete(hash);
}

const nothing = async () => {};
const NO_NETWORKS = {
  rules: () => [],
  prebrief: nothing,
  onChange: () => () => {},
  covers: async (rules, wanted) => rules.some((rule) => ruleCovers(rule, wanted)),
  open: () => ({
    attach: async () => [],
    brief: nothing,
    review: nothing,
    suspend: nothing,
    stop: nothing,
    watch: () => undefined,
    gateBytes: () => 0,
  }),
};

const never = (signal) => unlessAborted(new Promise(() => {}), signal);
const action = (mutates, run = async (_signal) => {}) => ({
  description: '',
  mutates,
  input: z.object({}),
  record: () => ({}),
  run: (_input, { signal }) => run(signal).then(() => ({ summary: 'Done.', fields: {} })),
});
const toy = {
  name: 'toy',
  setUp: async () => [],
  actions: {
    look: { ...action(false), watches: () => true },
    read: action(false),
    poke: action(true),
    hang: action(true, never),
  },
  views: {
    screen: {
      params: z.object({}),
      open: async (_params, { signal }) => ({
        input: async () => {},
        output: { [Symbol.asyncIterator]: () => ({ next: () => never(signal) }) },
      }),
    },
  },
};

/** The real service and store, with a stand-in clock, backend and surface. Pass the last one to restart after a crash. */
export async function standInCore({ budgetBytes = 100 * GB, recording = {}, after = {}, ...own } = {}) {
  const { db = openDatabase(':memory:'), backend = new FakeBackend(), clock = new FakeClock() } = after;
  const { blobs = new FakeBlobs(clock) } = after;
  clock.timers.clear();
  clock.listeners.clear();
  const warnings = [];
  const store = reportingDamage(sqliteEventStore(db), (message) => warnings.push(message));
  const faults = [];
  const log = { error: (details) => faults.push(details) };
  const claims = sqliteClaims(db, 'host_1');
  const card = { name: 'here', surfaces: ['toy'], backends: ['fake'], memoryBudgetBytes: budgetBytes };
  const surface = {
    definition: { ...toy, work: own.work },
    images: new Map([[null, own.recipe ?? {}]]),
    memoryBytes: GB,
    cpus: 1,
    idleMs: 15 * MINUTE,
    lifetimeMs: 120 * MINUTE,
  };
  const { wire = (core) => core } = own;
  const service = await startService({
    core: wire({
      store,
      blobs,
      snapshots: backend.snapshots,
      rescueFiles: own.rescueFiles ?? {
        rigs: async () => [],
        read: async () => [Buffer.from('work')],
        remove: nothing,
      },
      claims,
      lease: new HostLease(soloRoster('host_1', claims), card, log),
      vault: sqliteVault(db, Buffer.alloc(32)),
      networks: NO_NETWORKS,
      imageStore: own.imageStore ?? { stop: () => {} },
      clock,
      log,
      privateFolders: [],
      backends: new Map([['fake', backend]]),
      devices: new Map(),
      surfaces: new Map([['toy', surface]]),
    }),
    projections: sqliteProjections(db),
    auditIndex: sqliteAuditIndex(db),
    clockRecords: { load: () => clock.record, save: (record) => (clock.record = record) },
    plugins: { set: { plugins: [], hooks: [], findings: [] }, host: { folders: { sweep: nothing } }, warn() {} },
    policy: {
      memoryBudgetBytes: budgetBytes,
      defaultBackend: 'fake',
      allowedBackends: ['fake'],
      worktreeRoots: [],
      forwardPorts: true,
      snapshotBudgetBytes: own.snapshotBudgetBytes ?? 100 * GB,
      stepsEnabled: own.stepsEnabled ?? true,
      lastingLifetimeMs: own.lastingLifetimeMs ?? 30 * 24 * 60 * MINUTE,
      rescue: { maxAgeMs: 30 * 24 * 60 * MINUTE, maxBytes: GB, everyMs: MINUTE / 2, ...own.rescue },
      pool: { size: own.poolSize ?? 0, idleMs: 5 * MINUTE },
      // Packing a stretch leaves the event loop, so `settle` cannot wait for it.
      recording: { enabled: false, maxAgeMs: 30 * 24 * 60 * MINUTE, maxBytes: GB, rigBytes: GB, ...recording },
    },
    ...own.parts,
  });
  const { rigs, history, opener } = service;
  const start = (request = {}, caller = ADA) => opener.open(caller, openRequest.parse({ surface: 'toy', ...request }));
  const events = async (id) => (await history.ofRig(OWNER, id, 0, 1000)).events;
  return {
    ...service,
    db,
    store,
    blobs,
    backend,
    clock,
    faults,
    warnings,
    start,
    events,
    open: async (request = {}, caller = ADA) => {
      const { id } = await start(request, caller);
      return (await rigs.booted(caller, id, new AbortController().signal)).id;
    },
    info: (id) => rigs.get(OWNER, id),
    types: async (id) => (await events(id)).map(({ type }) => type),
    act: (id, name, caller = AGENT, options = {}) => rigs.act(caller, id, { action: name }, options),
    watch: async (id, caller) => {
      const leave = new AbortController();
      let ended: Promise<void>;
      const input = await new Promise((opened, failed) => {
        ended = rigs
          .view(caller, id, 'screen', {}, { signal: leave.signal, opened, show: async () => {} })
          .catch(failed);
      });
      return { input, leave: () => (leave.abort(), ended) };
    },
  };
}

/** A `wire` that gives the stand-in surface more actions. */
export const withActions = (actions) => (core) => {
  const surface = core.surfaces.get('toy');
  const definition = { ...surface.definition, actions: { ...surface.definition.actions, ...actions } };
  return { ...core, surfaces: new Map([['toy', { ...surface, definition }]]) };
};
