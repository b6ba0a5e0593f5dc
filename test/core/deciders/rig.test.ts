import { describe, expect, test } from 'vitest';
import { getSimplePaths } from 'xstate/graph';
import { actionDeciders } from '../../../src/actors/actions/decide.js';
import { decide } from '../../../src/actors/rig/commands.js';
import { controlDeciders } from '../../../src/actors/rig/control.js';
import { lifecycleDeciders } from '../../../src/actors/rig/decide.js';
import { accepts, snapshotOf } from '../../../src/actors/rig/evolve.js';
import { rigStatechart } from '../../../src/actors/rig/statechart.js';
import { forbidden } from '../../../src/protocol/errors.js';
import { ADA, ADMIN, AGENT, BOB, MINUTE, VIEWER } from '../../support/stand-in-core.js';
import { AT, event, NOW, ready, READY, requested, rigAfter, specifyRig } from './specification.js';

const PARKED = [...READY, event('RigParked')];
const taken = event('ControlTaken');
const HELD = [...READY, taken];
const CLOSING = [...READY, event('RigClosing', { reason: 'idle' })];
const action = { action_id: 'a', action: 'x', mutates: true, input: {} };
const started = event('ActionStarted', action, AGENT);
const RUNNING = [...READY, started];
const view = { view_id: 'v', view: 'screen' };
const asked = (topic) => event('AskOpened', { ask_id: topic, topic });

describe('the lifecycle', () => {
  specifyRig(lifecycleDeciders, [
    ['a new stage is recorded', [requested()], { type: 'ReachStage', stage: 'b' }, ['BootStageReached']],
    ['the same stage is not', [requested()], { type: 'ReachStage', stage: 'starting' }, []],
    [
      'a boot ends in ready',
      [requested()],
      { type: 'FinishBoot', data: { notes: ['n'] } },
      [['RigReady', { notes: ['n'] }]],
    ],
    ['a boot that ends after a close began is passed over', CLOSING, { type: 'FinishBoot', data: {} }, []],
    [
      'a reconnection is recorded',
      READY,
      { type: 'RecordReconnection', lostPrograms: true },
      [['RigReconnected', { lost_programs: true }]],
    ],
    ['a ready rig parks', READY, { type: 'Park', caller: ADA }, ['RigParked']],
    ['a parked rig stays so', PARKED, { type: 'Park', caller: ADA }, []],
    ['the control lock stops a park', HELD, { type: 'Park', caller: BOB }, ['!control_held']],
    ['a parked rig wakes', PARKED, { type: 'Wake' }, ['RigWoken']],
    [
      'a close ends all use first',
      [...RUNNING, taken, asked('question')],
      { type: 'Close', caller: ADA, discard: true },
      [['ActionEnded', { outcome: 'cancelled' }], 'ControlReleased', 'AskClosed', ['RigClosing', { discard: true }]],
    ],
    ['the control lock stops a close', HELD, { type: 'Close', caller: BOB }, ['!control_held']],
    ['an admin closes past the lock', HELD, { type: 'Close', caller: ADMIN }, ['ControlReleased', 'RigClosing']],
    ['a second close does nothing', CLOSING, { type: 'Close', caller: ADA }, []],
    ['a shutdown closes', READY, { type: 'ShutDown' }, [['RigClosing', { reason: 'shutdown' }]]],
    [
      'a close ends for the reason that began it',
      CLOSING,
      { type: 'FinishClose' },
      [['RigClosed', { reason: 'idle' }]],
    ],
    ['a close ends once', [...CLOSING, event('RigClosed')], { type: 'FinishClose' }, []],
    [
      'a failure interrupts actions',
      RUNNING,
      { type: 'Fail', data: {} },
      [['ActionEnded', { outcome: 'interrupted' }], 'RigFailed'],
    ],
    [
      'a machine that ends with its lifetime has not failed',
      READY,
      { type: 'Fail', data: {}, after: 1440 * MINUTE },
      [['RigClosing', { reason: 'lifetime' }]],
    ],
    ['a closing rig cannot fail', CLOSING, { type: 'Fail', data: {} }, []],
    [
      'a new server ends what waited on the last',
      [...RUNNING, asked('push'), asked('question')],
      { type: 'Recover', resumed: [] },
      ['ActionEnded', ['AskClosed', { ask_id: 'push' }]],
    ],
    ['a resumed action goes on', RUNNING, { type: 'Recover', resumed: ['a'] }, []],
    [
      'control does not lapse for the time in which no server ran',
      HELD,
      { type: 'Recover', resumed: [], after: 5 * MINUTE },
      ['ControlRenewed'],
    ],
  ]);
});

describe('control', () => {
  specifyRig(controlDeciders, [
    ['a person takes it', READY, { type: 'TakeControl', caller: ADA }, ['ControlTaken']],
    ['its holder has it already', HELD, { type: 'TakeControl', caller: ADA }, []],
    ['an agent cannot take it', READY, { type: 'TakeControl', caller: AGENT }, ['!forbidden']],
    ['a member cannot take it away', HELD, { type: 'TakeControl', caller: BOB }, ['!control_held']],
    [
      'an admin can',
      HELD,
      { type: 'TakeControl', caller: ADMIN },
      [['ControlReleased', { reason: 'taken_over' }], 'ControlTaken'],
    ],
    [
      'its holder hands it back',
      HELD,
      { type: 'ReleaseControl', caller: ADA },
      [['ControlReleased', { reason: 'handed_back' }]],
    ],
    ['free control needs no release', READY, { type: 'ReleaseControl', caller: ADA }, []],
    ['a later request renews it', HELD, { type: 'RenewControl', holderSeenAt: NOW + 1, after: 2 }, ['ControlRenewed']],
    ['an earlier one does not', HELD, { type: 'RenewControl', holderSeenAt: NOW - 1 }, []],
  ]);
});

describe('actions and views', () => {
  const start = { type: 'StartAction', caller: AGENT, data: action };
  const read = { ...start, data: { ...action, mutates: false } };
  const end = { type: 'EndAction', caller: AGENT, data: { action_id: 'a', outcome: 'ok' } };
  specifyRig(actionDeciders, [
    ['an action wakes a parked rig', PARKED, start, ['RigWoken', 'ActionStarted']],
    ['a refused action does not, and is recorded', [...PARKED, taken], start, ['ActionRefused', '!control_held']],
    ['the control lock lets a read through', HELD, read, ['ActionStarted']],
    ['it stops one that needs control', HELD, { ...read, isMachineAction: true }, ['ActionRefused', '!control_held']],
    [
      "a guard's refusal is recorded",
      READY,
      { ...start, barred: forbidden('No.') },
      [['ActionRefused', { code: 'forbidden' }], '!forbidden'],
    ],
    ['a closing rig refuses with no event', CLOSING, start, ['!rig_closed']],
    [
      'a running action reports progress',
      RUNNING,
      { type: 'ReportProgress', data: { action_id: 'a' } },
      ['ActionProgressed'],
    ],
    ['one that has ended does not', READY, { type: 'ReportProgress', data: { action_id: 'a' } }, []],
    ['an action has an outcome', RUNNING, end, ['ActionEnded']],
    ['it has only one', [...RUNNING, event('ActionEnded', end.data)], end, []],
    ['a viewer opens a view under the lock', HELD, { type: 'OpenView', caller: VIEWER, data: view }, ['ViewOpened']],
    [
      'an open view closes',
      [...READY, event('ViewOpened', view)],
      { type: 'CloseView', caller: ADA, data: view },
      ['ViewClosed'],
    ],
    ["the opener's input needs no event", READY, { type: 'AdmitInput', caller: ADA }, []],
    ["another's first input does", READY, { type: 'AdmitInput', caller: BOB }, ['InputAdmitted']],
    ['the control lock stops input', HELD, { type: 'AdmitInput', caller: BOB }, ['!control_held']],
  ]);
});

describe('the statechart', () => {
  const events = [
    ready,
    taken,
    event('ControlReleased', { holder: ADA }),
    event('RigParked'),
    event('RigWoken'),
    event('RigClosing', { reason: 'requested' }),
    event('RigClosed'),
    event('RigFailed', { reason: 'It melted.' }),
  ].map((each) => ({ ...each, at: AT }));
  const paths = getSimplePaths(rigStatechart, {
    input: rigAfter([requested()]),
    events,
    serializeState: ({ value }) => JSON.stringify(value),
  });

  test('control is held or free in each state of a live rig', () => {
    const live = ['booting', 'ready', 'parked'].flatMap((lifecycle) =>
      ['free', 'held'].map((control) => ({ live: { lifecycle, control } })),
    );
    const reached = new Set(paths.map(({ state }) => JSON.stringify(state.value)));
    expect(reached).toEqual(new Set([...live, 'closing', 'closed', 'failed'].map((each) => JSON.stringify(each))));
  });

  test('on every path, the fold reaches the same state, and a shutdown leads to the end', () => {
    for (const { state, steps } of paths) {
      const history = [requested(), ...steps.slice(1).map((step) => step.event)];
      expect(snapshotOf(rigAfter(history)).value).toEqual(state.value);
      for (const type of ['ShutDown', 'FinishClose']) history.push(...decide(rigAfter(history), { type }, NOW).events);
      expect(['closed', 'failed']).toContain(rigAfter(history).state);
    }
  });

  test('it accepts no second taking of control, and no action in a parked rig', () => {
    expect([
      accepts(rigAfter(READY), taken),
      accepts(rigAfter(HELD), taken),
      accepts(rigAfter(PARKED), started),
    ]).toEqual([true, false, false]);
  });
});
