import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { newId } from '../src/actors/host/ids.js';
import { sqliteClaims } from '../src/adapters/sqlite/claims.js';
import { openDatabase } from '../src/adapters/sqlite/database.js';
import { sqliteEventStore } from '../src/adapters/sqlite/event-store.js';
import { eventsOf } from '../src/events/store/store.js';
import { type RigEvent, rigStream } from '../src/events/streams.js';
import { inHome, type Places } from '../src/home/places.js';
import { isoTime } from '../src/protocol/units.js';
import { serve } from './home.js';

const ACTIONS = 45;
export const FIRST_AT = Date.now() - 30 * 86_400_000;
/** Each rig's events are a second apart, and the next rig starts as it ends. */
export const LIFE_MS = 100_000;

export const commitOf = (rig: number): string => createHash('sha1').update(String(rig)).digest('hex');

/** One rig's whole life, in 100 events unless it has more actions. */
function life(rig: number, actionCount = ACTIONS): RigEvent[] {
  const spec = { surface: 'terminal', slot: 'default', engine: null, backend: 'qemu', worktree: null, replaces: null };
  const reach = {
    local_worktree: null,
    repository: null,
    repositories: [],
    allow: [],
    host_ports: [],
    forward_ports: true,
  };
  const limits = { memory_bytes: 2 ** 30, idle_ms: 60_000, expires_at: isoTime(FIRST_AT) };
  const host = { id: 'host_bench', name: 'bench' };
  const actions = Array.from({ length: actionCount }, (_, index): RigEvent[] => {
    const action = { action_id: `act_${index}`, action: 'exec' };
    return [
      { type: 'ActionStarted', data: { ...action, mutates: true, input: { command: 'npm test' } } },
      { type: 'ActionEnded', data: { ...action, outcome: 'ok', result: { exit_code: 0 } } },
    ];
  });
  const push = { repository: 'https://forge.test/app', ref: 'refs/heads/main', old_commit: '', credential: null };
  return [
    { type: 'RigRequested', data: { ...spec, ...reach, ...limits, enclosure: 'vm', recorded: true, host } },
    { type: 'RigReady', data: { machine_id: '', accelerator: 'kvm', image: null, notes: [] } },
    ...actions.flat(),
    ...[0, 1, 2, 3, 4].map(
      (host): RigEvent => ({ type: 'EgressAllowed', data: { host: `h${host}.test`, port: 443, count: 1 } }),
    ),
    { type: 'GitPushed', data: { ...push, new_commit: commitOf(rig) } },
    { type: 'RigClosing', data: { reason: 'requested' } },
    { type: 'RigClosed', data: { reason: 'requested' } },
  ];
}

/** Gives a home that many closed rigs, of ten people's agents. */
export async function storeRigs(places: Places, count: number): Promise<void> {
  const db = openDatabase(inHome(places, 'store'));
  const store = sqliteEventStore(db);
  for (let rig = 0; rig < count; rig++) {
    const by = { name: `agent${rig % 10}`, kind: 'agent', person: `person${rig % 10}` } as const;
    const scope = { by, workspace: 'default', conversation: `talk${rig >> 1}` };
    const events = life(rig).map((event, index) => ({
      ...event,
      ...scope,
      at: isoTime(FIRST_AT + rig * LIFE_MS + index * 1000),
    }));
    await store.append(rigStream(`rig_${rig}`), { version: 0, epoch: 1 }, events);
  }
  db.close();
  await catchUp(places);
}

/** Gives a home closed rigs of that many actions, each the last of its conversation. */
export async function storeLongRigs(places: Places, count: number, actionCount: number): Promise<void> {
  const db = openDatabase(inHome(places, 'store'));
  const store = sqliteEventStore(db);
  const claims = sqliteClaims(db, 'bench');
  const stamp = { by: { name: 'owner', kind: 'person' }, at: isoTime(FIRST_AT) } as const;
  for (let number = 0; number < count; number++) {
    const rig = `rig_${number}`;
    const scope = { workspace: 'default', conversation: `talk${number}` };
    const key = JSON.stringify([scope.workspace, scope.conversation, 'terminal', null, 'default']);
    const stake = { ...scope, rig, key, person: 'owner', agent: null, memoryBytes: 0 };
    await claims.claim(stake, { budgetBytes: 0, quotas: [], count: 1, ending: [], among: [] });
    const events = life(number, actionCount).map((event) => ({ ...event, ...scope, ...stamp }));
    await store.append(rigStream(rig), { version: 0, epoch: 1 }, events);
    await claims.release(rig);
  }
  db.close();
  await catchUp(places);
}

/** Gives a home copies of a hibernated rig. Each has its own events, claim and snapshots, whose files are hard links. */
export async function copyHibernatedRig(places: Places, id: string, count: number): Promise<void> {
  const db = openDatabase(inHome(places, 'store'));
  const store = sqliteEventStore(db);
  const claims = sqliteClaims(db, 'bench');
  const claim = await claims.get(id);
  if (!claim) throw new Error(`${id} has no claim.`);
  const events = [];
  for await (const { type, data, by, at, workspace, conversation } of eventsOf(store, rigStream(id), 0))
    events.push({ type, data, by, at, workspace, conversation });
  const original = JSON.stringify(events);
  const folderOf = (snapshot: string): string => join(inHome(places, 'snapshots'), snapshot);
  for (let number = 0; number < count; number++) {
    const rig = newId('rig');
    let text = original;
    for (const snapshot of new Set(original.match(/snap_[0-9a-f]+/g))) {
      const copy = newId('snap');
      execFileSync('cp', ['-al', folderOf(snapshot), folderOf(copy)]);
      text = text.replaceAll(snapshot, copy);
    }
    await claims.claim({ ...claim, rig }, { budgetBytes: 0, quotas: [], count: 1, ending: [], among: [] });
    await store.append(rigStream(rig), { version: 0, epoch: 1 }, JSON.parse(text));
  }
  db.close();
  await catchUp(places);
}

/** The server that would have stored the events keeps its projections and seals up as it goes. */
async function catchUp(places: Places): Promise<void> {
  await using server = await serve(places);
  await server.yard.audit({ by: 'no one' }).next();
}
