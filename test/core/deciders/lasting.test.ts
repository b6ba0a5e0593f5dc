import { describe } from 'vitest';
import { lastingDeciders } from '../../../src/actors/lasting/decide.js';
import { stepDeciders } from '../../../src/actors/snapshots/decide-steps.js';
import { authorOf } from '../../../src/protocol/principal.js';
import { ADA, AGENT, BOB, MINUTE } from '../../support/stand-in-core.js';
import { event, READY, requested, specifyRig } from './specification.js';

const by = authorOf(ADA);
const saveable = event('RigReady', { machine_id: 'm', notes: [], can_save: true });
const THROWAWAY = [requested({}, AGENT), saveable];
const LASTING = [requested({ lasting: true, host: { id: 'here' } }), saveable];
const held = event('ControlTaken', {}, BOB);
const closing = event('RigClosing', { reason: 'requested' });
const started = event('ActionStarted', { action_id: 'a', action: 'exec', mutates: true });
const changed = [started, event('ActionEnded', { action_id: 'a' })];
const hibernating = event('RigHibernating', { reason: 'requested' });
const saved = { snapshot: 's', bytes: 1, lost_memory: null };
const HIBERNATED = [...LASTING, hibernating, event('RigHibernated', saved)];

describe('lasting rigs', () => {
  const make = (caller) => ({ type: 'MakeLasting', caller, forMs: MINUTE });
  const hibernate = { type: 'Hibernate', caller: ADA };
  const fail = { type: 'FailHibernation', data: {} };
  const finish = (more = {}) => ({ type: 'FinishHibernation', data: { ...saved, ...more }, stepId: 'c' });
  const stuck = { type: 'RecordMoveFailure', reason: 'full' };
  const wake = (machine_id, rewound?) => ({ type: 'RecordWake', by, data: { machine_id }, rewound });
  specifyRig(lastingDeciders, [
    ['a person makes one', THROWAWAY, make(ADA), [['RigMadeLasting', { expires_at: '2030-01-01T00:01:00.000Z' }]]],
    ['an agent cannot', THROWAWAY, make(AGENT), ['!forbidden']],
    ['unless it was given that', THROWAWAY, make({ ...AGENT, lasting: true }), ['RigMadeLasting']],
    ['its lifetime is set once', LASTING, make(ADA), []],
    ['a machine that cannot be saved cannot last', READY, make(ADA), ['!invalid']],
    ['hibernating ends the actions', [...LASTING, started], hibernate, ['ActionEnded', 'RigHibernating']],
    ['a throwaway rig does not hibernate', THROWAWAY, hibernate, ['!invalid']],
    ['the control lock holds', [...LASTING, held], hibernate, ['!control_held']],
    ['a hibernated rig stays so', HIBERNATED, hibernate, []],
    ['a hibernation fails', [...LASTING, hibernating], fail, ['HibernationFailed']],
    ['not once it is done', HIBERNATED, fail, []],
    ['it finishes', [...LASTING, hibernating], finish(), ['RigHibernated']],
    ['it finishes once', HIBERNATED, finish(), []],
    ['a close comes first', [...LASTING, hibernating, closing], finish(), []],
    ['an unsaved change gets its step', [...LASTING, ...changed], finish(), ['StepSaved', 'RigHibernated']],
    ['a disk alone is no step', [...LASTING, ...changed], finish({ lost_memory: 'crash' }), ['RigHibernated']],
    ['a move names the new host', HIBERNATED, { type: 'RecordMove', host: { id: 'there' } }, ['RigMoved']],
    ['it is recorded once', HIBERNATED, { type: 'RecordMove', host: { id: 'here' } }, []],
    ['a move fails', HIBERNATED, stuck, ['MoveFailed']],
    ['the same reason is not repeated', [...HIBERNATED, event('MoveFailed', { reason: 'full' })], stuck, []],
    ['a wake names the new machine', HIBERNATED, wake('n'), [['RigWoken', { machine_id: 'n' }]]],
    ['a wake can be a rewind', HIBERNATED, wake('n', { name: 'step-1' }), ['RigWoken', 'RigRewound']],
    ['a closing rig does not wake', [...HIBERNATED, closing], wake('n'), ['!rig_closed']],
  ]);
});

describe('steps', () => {
  const step = (checkpoint_id) => ({ checkpoint_id, snapshot: 's', saved_version: 2 });
  const STEPPED = [...LASTING, event('StepSaved', { ...step('c'), name: 'step-1' })];
  const save = (id) => ({ type: 'RecordStep', saved: step(id) });
  const rewound = event('RigRewound', { checkpoint_id: 'c', machine_id: 'n' });
  specifyRig(stepDeciders, [
    ['steps are numbered', STEPPED, save('d'), [['StepSaved', { name: 'step-2' }]]],
    ['a step is recorded once', STEPPED, save('c'), []],
    ['one of a machine that was since replaced is dropped', [...STEPPED, rewound], save('d'), []],
    ['a closing rig gets none', [...STEPPED, closing], save('d'), []],
    [
      'steps are dropped',
      STEPPED,
      { type: 'DropSteps', ids: ['c', 'x'] },
      [['StepsRemoved', { checkpoint_ids: ['c'] }]],
    ],
    ['unknown ones are not', STEPPED, { type: 'DropSteps', ids: ['x'] }, []],
  ]);
});
