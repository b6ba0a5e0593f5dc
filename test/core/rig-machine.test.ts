import { expect, test } from 'vitest';
import { getSimplePaths } from 'xstate/graph';
import { decide } from '../../src/actors/rig/commands.js';
import { evolve } from '../../src/actors/rig/evolve.js';
import { rigOf } from '../../src/actors/rig/rig.js';
import { rigMachine } from '../../src/actors/rig/statechart.js';
import { SYSTEM } from '../../src/protocol/principal.js';
import { ADA, AGENT } from '../support/stand-in-core.js';

const at = '2030-01-01T00:00:00.000Z';
const ada = { name: 'ada', kind: 'person' };
const DATA = {
  RigRequested: { idle_ms: 60_000, expires_at: '2030-01-02T00:00:00.000Z' },
  RigReady: { machine_id: 'm' },
  RigParked: {},
  RigWoken: {},
  ControlTaken: {},
  ControlReleased: { holder: ada },
  RigClosing: { reason: 'requested' },
  RigClosed: {},
  RigFailed: { reason: 'It melted.' },
};
const event = (type, index = 0) => ({ type, data: DATA[type], at, by: ada, stream: 'rig:r', version: index + 1 });
const given = (...types) => ['RigRequested', ...types].map(event).reduce(evolve, undefined);

const start = { type: 'StartAction', caller: AGENT, data: { action_id: 'a', action: 'x', mutates: true, input: {} } };
test.each([
  [['RigReady'], { type: 'Park', caller: ADA }, ['RigParked']],
  [['RigReady', 'RigParked'], { type: 'Park', caller: ADA }, []],
  [['RigReady', 'RigParked'], start, ['RigWoken', 'ActionStarted']],
  [['RigReady', 'RigParked', 'ControlTaken'], start, ['ActionRefused']],
  [['RigReady', 'ControlTaken'], { type: 'TakeControl', caller: ADA }, []],
  [['RigReady'], { type: 'ReleaseControl', caller: ADA }, []],
  [['RigReady', 'ControlTaken'], { type: 'Close', caller: ADA }, ['ControlReleased', 'RigClosing']],
  [['RigReady', 'ControlTaken'], { type: 'Evict' }, []],
  [[], { type: 'Evict' }, []],
  [['RigClosing'], { type: 'FinishBoot', data: {} }, []],
  [['RigClosing'], { type: 'Fail', data: {} }, []],
  [['RigClosing'], { type: 'Close', caller: ADA }, []],
  [['RigClosing', 'RigClosed'], { type: 'FinishClose' }, []],
  [['RigFailed'], start, []],
])('given %j, when %j, then %j', (history, command, then) => {
  expect(decide(given(...history), command, Date.parse(at)).events.map(({ type }) => type)).toEqual(then);
});

const paths = getSimplePaths(rigMachine, {
  input: given(),
  events: Object.keys(DATA).slice(1).map(event),
  serializeState: ({ value, context }) => JSON.stringify([value, context.control !== null]),
});

test('every state can be reached', () => {
  const states = new Set(paths.map(({ state }) => rigOf(state, {}, 0).state));
  expect([...states].sort()).toEqual(['booting', 'closed', 'closing', 'failed', 'parked', 'ready']);
});

test('on every path, replay gives the same state, and a shutdown leads to the end', () => {
  for (const { state, steps } of paths) {
    let rig = given(...steps.slice(1).map((step) => step.event.type));
    const reached = rigOf(state, {}, steps.length);
    expect([rig.state, rig.control, rig.version]).toEqual([reached.state, reached.control, reached.version]);
    for (const type of ['ShutDown', 'FinishClose']) {
      for (const next of decide(rig, { type }, 0).events) rig = evolve(rig, { ...next, at, by: SYSTEM });
    }
    expect(['closed', 'failed']).toContain(rig.state);
  }
});
