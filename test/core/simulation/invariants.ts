import { deepEqual, ok } from 'node:assert/strict';
import { isLive } from '../../../src/actors/rig/rig.js';
import { RIG_EVENTS, rigOfStream, rigStream } from '../../../src/events/streams.js';
import { checkLog as checkHashes } from '../../../src/projections/log-check.js';
import { Projector } from '../../../src/projections/projector.js';
import { rigList } from '../../../src/projections/rig-list.js';
import { VIEWER } from '../../support/stand-in-core.js';

const sorted = (ids: string[]) => ids.toSorted((a, b) => a.localeCompare(b));
const plain = (rigs) => Object.fromEntries(rigs.map((rig) => [rig.id, JSON.parse(JSON.stringify(rig))]));
const claimed = ({ db }) => sorted(db.prepare('SELECT rig FROM claims').pluck().all());

/** The rigs that are not over, from the log alone. */
const replayed = (world) =>
  (world.replay ??= new Projector(rigList, world.core.store, { load: async () => {}, save: async () => {} })).read();

const REWINDS = new Set(['rewind', 'undo', 'promote']);

/** A lasting rig's machine, or its snapshot, has each change that succeeded since its last rewind. */
async function checkNothingLost({ core, backend }, rig) {
  const events = await core.store.readStream(rigStream(rig.id), rig.rewound?.version ?? 0, 10_000);
  const memory = rig.hibernation
    ? backend.saved.get(rig.hibernation.snapshot)
    : backend.machines.get(rig.machine.machine_id)?.memory;
  ok(memory !== undefined, 'A lasting rig has neither a machine nor a snapshot');
  const begun = new Set(
    events.flatMap(({ type, data }) => (type === 'ActionStarted' && data.action === 'poke' ? [data.action_id] : [])),
  );
  for (const { type, data } of events)
    if (type === 'ActionEnded' && data.outcome === 'ok' && begun.has(data.action_id))
      ok(memory.includes(data.action_id), 'A lasting rig has lost a change that was acknowledged');
}

/** For when the store is up and nothing is under way that time alone would not hold up. */
export async function checkAtRest(world) {
  const { core, backend, waiting } = world;
  const rigs = await replayed(world);
  deepEqual(plain(core.held()), plain(rigs), 'Replay differs from the live state');
  deepEqual(claimed(world), sorted(rigs.map(({ id }) => id)), 'The claims are not those of the rigs');

  const owned = new Set(rigs.map(({ machine, state }) => state !== 'hibernated' && machine?.machine_id));
  const strays = [...backend.machines.values()].filter(({ id, isSpare }) => !owned.has(id) && !isSpare);
  deepEqual(
    strays.map(({ id }) => id),
    [],
    'A machine belongs to no rig',
  );
  ok(backend.machines.size <= world.budgetRigs, 'The machines exceed the budget');

  for (const rig of rigs) {
    const requests = [...waiting].filter(({ id, name }) => id === rig.id || name === 'reopen');
    const uses = Object.keys(rig.actions).length + Object.keys(rig.views).length;
    ok(uses <= requests.length, 'An action or a view is open that no caller waits for');
    for (const { snapshot } of isLive(rig.state) ? [...rig.checkpoints, ...rig.steps] : [])
      ok(backend.saved.has(snapshot), 'A checkpoint has lost its snapshot');
    // A slow rewind or wake holds up all else on its machine.
    const isRestoring =
      rig.state === 'hibernated' ? requests.length > 0 : [...waiting].some(({ name }) => REWINDS.has(name));
    if (rig.state === 'booting' || isRestoring) continue;
    if (rig.spec.lasting) await checkNothingLost(world, rig);
    if (rig.state === 'hibernated') {
      deepEqual(
        core.db.prepare('SELECT memory_bytes FROM claims WHERE rig = ?').pluck().get(rig.id),
        0,
        'It keeps its memory',
      );
      continue;
    }
    const { frozen } = backend.machines.get(rig.machine?.machine_id) ?? {};
    deepEqual(
      [rig.state, frozen],
      [frozen ? 'parked' : 'ready', Boolean(frozen)],
      "A machine is not in its rig's state",
    );
  }
}

/** For when every lifetime has run out. */
export async function checkNothingLeft(world) {
  const { backend, waiting } = world;
  const left = {
    rigs: (await replayed(world)).map(({ state }) => state),
    claims: claimed(world),
    machines: [...backend.machines.keys()],
    snapshots: [...backend.saved.keys()],
    requests: [...waiting],
  };
  deepEqual(left, { rigs: [], claims: [], machines: [], snapshots: [], requests: [] });
}

function checkStream(events) {
  const idsOf = (type, field) => sorted(events.flatMap((event) => (event.type === type ? [event.data[field]] : [])));
  deepEqual(idsOf('ActionEnded', 'action_id'), idsOf('ActionStarted', 'action_id'), 'An action has not one outcome');
  deepEqual(idsOf('ViewClosed', 'view_id'), idsOf('ViewOpened', 'view_id'), 'A view has not one end');
  const types = events.map(({ type }) => type);
  const lasted = types.includes('RigReady') && (events[0].data.lasting || types.includes('RigMadeLasting'));
  const { reason } = events.at(-1).data;
  if (lasted)
    ok(types.at(-1) === 'RigClosed' && ['requested', 'lifetime'].includes(reason), `A lasting rig ended: ${reason}`);
  let holder: string | undefined;
  for (const { type, by, data } of events) {
    RIG_EVENTS[type].parse(data);
    if (type === 'ControlTaken') ok(holder === undefined && by.kind === 'person', 'Control was taken wrongly');
    if (type === 'RigHibernated' && data.reason !== 'crashed')
      ok(data.lost_memory === null, `Programs were lost: ${data.lost_memory}`);
    if (type === 'ControlTaken') holder = by.name;
    if (type === 'ControlReleased') holder = undefined;
    if ((type === 'ActionStarted' && data.mutates) || type === 'InputAdmitted')
      ok((holder ?? by.name) === by.name && by.name !== VIEWER.name, 'The lock was passed');
  }
  const typed = events.reduce((sum, { type, data }) => sum + (type === 'InputSent' ? data.bytes : 0), 0);
  ok(typed <= 'typed'.length * idsOf('ViewOpened', 'view_id').length, 'Input was counted twice');
}

/** At no place in the log do the rigs exceed the budget, or two share a key. */
function checkAdmissions(events, budgetRigs: number) {
  const keys = new Map();
  const inMemory = new Set();
  for (const { stream, type, conversation, data } of events) {
    if (type === 'RigClosed' || type === 'RigFailed') keys.delete(stream);
    if (['RigClosed', 'RigFailed', 'RigHibernated'].includes(type)) inMemory.delete(stream);
    if (type === 'RigRequested' || type === 'RigWoken') inMemory.add(stream);
    if (type === 'RigRequested') keys.set(stream, conversation === null ? stream : `${conversation} ${data.slot}`);
    ok(inMemory.size <= budgetRigs, 'The rigs exceed the budget');
    ok(new Set(keys.values()).size === keys.size, 'Two rigs have one key');
  }
}

export async function checkLog({ core: { store }, hazards, vouched, budgetRigs }) {
  const events = await store.readAll(null, 1_000_000);
  deepEqual((await checkHashes(store)).fault, null);
  const hashes = new Set(events.map(({ hash }) => hash));
  for (const { hash, type } of hazards.acknowledged) ok(hashes.has(hash), `An acknowledged ${type} is lost`);

  const find = (rig, type, actionId) =>
    events.find(
      (event) =>
        event.stream === rigStream(rig) && event.type === type && (!actionId || event.data.action_id === actionId),
    );
  for (const [rig, type, actionId] of vouched) {
    const event = find(rig, type, actionId);
    ok(event && (!actionId || event.data.outcome === 'ok'), `A reply vouched for a ${type} that the log lacks`);
  }
  for (const { rig, actionId, head } of hazards.effects)
    ok(Number(find(rig, 'ActionStarted', actionId)?.cursor) <= head, 'An action ran before it was recorded');
  ok(new Set(hazards.effects.map(({ actionId }) => actionId)).size === hazards.effects.length, 'An action ran twice');

  checkAdmissions(events, budgetRigs);
  for (const stream of new Set(events.map((event) => event.stream)))
    if (rigOfStream(stream)) checkStream(events.filter((event) => event.stream === stream));
}
