import { setTimeout as sleep } from 'node:timers/promises';
import { openDatabase } from '../src/adapters/sqlite/database.js';
import { sqliteEventStore } from '../src/adapters/sqlite/event-store.js';
import { type RigEvent, rigStream } from '../src/events/rig-events.js';
import { inHome, type Places } from '../src/main/places.js';
import { SYSTEM } from '../src/protocol/principal.js';
import { isoTime } from '../src/protocol/units.js';
import { type Figure, median, ratio } from './figures.js';
import { makeHome, memoryOf, serve } from './home.js';

const RIGS = 10_000;
const ACTIONS = 48;
const STARTS = 5;
const SETTLE_MS = 2000;

/** One rig's whole life, in 100 events. */
function life(at: string): RigEvent[] {
  const spec = { surface: 'terminal', slot: 'default', engine: null, backend: 'qemu', worktree: null, replaces: null };
  const reach = {
    local_worktree: null,
    repository: null,
    repositories: [],
    allow: [],
    host_ports: [],
    forward_ports: true,
    recorded: true,
  };
  const actions = Array.from({ length: ACTIONS }, (_, index): RigEvent[] => {
    const action = { action_id: `act_${index}`, action: 'exec' };
    return [
      { type: 'ActionStarted', data: { ...action, mutates: true, input: { command: 'npm test' } } },
      { type: 'ActionEnded', data: { ...action, outcome: 'ok', result: { exit_code: 0 } } },
    ];
  });
  return [
    {
      type: 'RigRequested',
      data: { ...spec, ...reach, enclosure: 'vm', memory_bytes: 2 ** 30, idle_ms: 60_000, expires_at: at },
    },
    { type: 'RigReady', data: { machine_id: '', accelerator: 'kvm', image: null, notes: [] } },
    ...actions.flat(),
    { type: 'RigClosing', data: { reason: 'requested' } },
    { type: 'RigClosed', data: { reason: 'requested' } },
  ];
}

async function fill(places: Places): Promise<void> {
  const db = openDatabase(inHome(places, 'store'));
  const store = sqliteEventStore(db);
  const at = isoTime(Date.now());
  const events = life(at).map((event) => ({ ...event, at, by: SYSTEM, workspace: 'default', conversation: null }));
  for (let rig = 0; rig < RIGS; rig++) await store.append(rigStream(`rig_${rig}`), { version: 0, epoch: 1 }, events);
  db.close();

  // The server that would have stored these keeps its projections up as it goes.
  await using server = await serve(places);
  await server.yard.audit({ by: 'no one' }).next();
}

export async function historyFigures(): Promise<Figure[]> {
  using empty = makeHome();
  using full = makeHome();
  console.error('storing a million events');
  await fill(full);

  const runs: { places: Places; ms: number; mb: number }[] = [];
  for (let round = 0; round < STARTS; round++) {
    for (const places of [empty, full]) {
      const start = performance.now();
      await using server = await serve(places);
      const ms = performance.now() - start;
      await sleep(SETTLE_MS);
      runs.push({ places, ms, mb: memoryOf(server.pid, 'Rss') });
    }
  }
  const of = (places: Places, key: 'ms' | 'mb'): number =>
    median(runs.filter((run) => run.places === places).map((run) => run[key]));
  return [
    ratio('server start, 1,000,000 events over none', [of(full, 'ms'), of(empty, 'ms')], 'ms', { most: 2 }),
    ratio('server memory, 1,000,000 events over none', [of(full, 'mb'), of(empty, 'mb')], 'MB', { most: 2 }),
  ];
}
