import { describe, expect, test } from 'vitest';
import { agentDeciders } from '../../../src/actors/agents/decide.js';
import { isAtRestUnsaved } from '../../../src/actors/snapshots/decide-steps.js';
import { event, READY, requested, rigAfter, specifyRig } from './specification.js';

const saveable = event('RigReady', { machine_id: 'm', notes: [], can_save: true });
const INSIDE = [{ ...requested({ agent: 'claude', lasting: true }), conversation: 'c' }, saveable];
const reported = (kind, report_id = kind) => event('GuestReported', { report_id, kind, text: '' });

describe('reports', () => {
  const report = { type: 'RecordReport', report: { report_id: 'r', kind: 'prompt', text: 'Hello' } };
  specifyRig(agentDeciders, [
    ['a report is recorded', INSIDE, report, [['GuestReported', { text: 'Hello' }]]],
    ['only where an agent runs', READY, report, ['!forbidden']],
    ['and only while it does', [...INSIDE, event('RigClosing', { reason: 'requested' })], report, ['!rig_closed']],
  ]);
});

describe('turns', () => {
  const turn = [reported('prompt'), reported('tool'), reported('turn_ended')];
  const withStep = (history, id) => [
    ...history,
    event('StepSaved', { checkpoint_id: id, saved_version: history.length }),
  ];
  const TWO_TURNS = withStep([...withStep([...INSIDE, ...turn], 'first'), ...turn], 'second');

  test('a step is due when a turn ends, and not in the middle of one', () => {
    const isDueAfter = (count) => isAtRestUnsaved(rigAfter([...INSIDE, ...turn.slice(0, count)]));
    expect([1, 2, 3].map(isDueAfter)).toEqual([false, false, true]);
  });

  test('an undo takes back the last turn, whatever was typed, synced or carried back since', () => {
    const since = [
      event('InputSent', { view_id: 'v', bytes: 3 }),
      ...['sync', 'carry_back'].map((action) => event('ActionStarted', { action_id: action, action, mutates: true })),
    ];
    expect(rigAfter([...TWO_TURNS, ...since]).undoStep).toBe('first');
  });

  test('in the middle of a turn, an undo takes back that turn alone', () => {
    expect(rigAfter([...TWO_TURNS, reported('prompt')]).undoStep).toBe('second');
  });
});
