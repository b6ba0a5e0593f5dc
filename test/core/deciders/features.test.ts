import { describe } from 'vitest';
import { askDeciders } from '../../../src/actors/asks/decide.js';
import { quotaDeciders, rigCapacityDeciders } from '../../../src/actors/capacity/decide.js';
import { rigEgressDeciders, workspaceEgressDeciders } from '../../../src/actors/egress/decide.js';
import { rigGitDeciders, workspaceGitDeciders } from '../../../src/actors/git/decide.js';
import { portDeciders } from '../../../src/actors/ports/decide.js';
import { recordingDeciders } from '../../../src/actors/recording/decide.js';
import { rigRescueDeciders, workspaceRescueDeciders } from '../../../src/actors/rescues/decide.js';
import { rigSnapshotDeciders, workspaceSnapshotDeciders } from '../../../src/actors/snapshots/decide.js';
import { LIMITS } from '../../../src/protocol/limits.js';
import { authorOf } from '../../../src/protocol/principal.js';
import { ADA, ADMIN, AGENT, BOB, MINUTE, VIEWER } from '../../support/stand-in-core.js';
import { AT, event, NOW, ready, READY, requested, rigAfter, specifyRig, specifyWorkspace } from './specification.js';

const HELD = [...READY, event('ControlTaken', {}, BOB)];
const CLOSING = [...READY, event('RigClosing', { reason: 'idle' })];
const by = authorOf(ADA);
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

describe('asks', () => {
  const question = {
    topic: 'egress',
    question: 'May it?',
    choices: ['once', 'always', 'no'],
    allow: ['a.test'],
    person: null,
  };
  const ASKED = [...READY, event('AskOpened', { ask_id: 'q', ...question })];
  const open = { type: 'OpenAsk', asker: by, id: 'new', question };
  const answer = (typed, caller = ADA) => ({ type: 'AnswerAsk', caller, id: 'q', typed: [typed] });
  const others = times(LIMITS.pendingAsks, (index) => event('AskOpened', { ask_id: `${index}`, topic: 'push' }));
  specifyRig(askDeciders, [
    ['a question is asked', READY, open, ['AskOpened']],
    ['it is asked once', ASKED, open, []],
    ['only so many wait', [...READY, ...others], open, ['!busy']],
    [
      '"once" allows the hosts in this rig',
      ASKED,
      answer(' Once '),
      [
        ['AskAnswered', { answer: 'once' }],
        ['EgressRulesSet', { allow: ['a.test'] }],
      ],
    ],
    ['"always" takes an admin', ASKED, answer('always'), ['!forbidden']],
    ['an agent cannot answer', ASKED, answer('once', AGENT), ['!forbidden']],
    ['"no" takes no time', ASKED, answer('no for 10m'), ['!invalid']],
    ['an answer must be a choice', ASKED, answer('maybe'), ['!invalid']],
    [
      'the first answer stands',
      [...ASKED, event('AskAnswered', { ask_id: 'q', answer: 'no' })],
      answer('once'),
      ['!ask_settled'],
    ],
    ['a pending ask is withdrawn', ASKED, { type: 'WithdrawAsk', id: 'q' }, ['AskClosed']],
    ['no other is', ASKED, { type: 'WithdrawAsk', id: 'other' }, []],
  ]);
});

describe('egress', () => {
  const TIMED = (year) => [
    ...READY,
    event('EgressRulesSet', { allow: ['a.test', 'b.test'], allow_until: { 'a.test': `${year}-01-01T00:00:00.000Z` } }),
  ];
  const set = (caller) => ({ type: 'SetRigRules', caller, allow: ['a.test'] });
  specifyRig(rigEgressDeciders, [
    ["a person sets a rig's rules", READY, set(ADA), [['EgressRulesSet', { allow: ['a.test'] }]]],
    ['an agent cannot', READY, set(AGENT), ['!forbidden']],
    ['the control lock holds', HELD, set(ADA), ['!control_held']],
    [
      'a rule that has expired is taken out',
      TIMED('2000'),
      { type: 'ExpireRigRules' },
      [['EgressRulesSet', { allow: ['b.test'] }]],
    ],
    ['no other is', TIMED('2999'), { type: 'ExpireRigRules' }, []],
    [
      'only so many are added',
      [...READY, event('EgressRulesSet', { allow: times(LIMITS.egressRules, (index) => `h${index}.test`) })],
      { type: 'SetRigRules', caller: ADA, add: ['a.test'] },
      ['!invalid'],
    ],
  ]);
  const RULES = [event('WorkspaceRulesSet', { allow: ['a.test'] })];
  const shared = { type: 'SetSharedRules', conversation: null, allow: ['b.test', 'b.test'] };
  const adding = { type: 'SetSharedRules', conversation: null, add: ['b.test'] };
  specifyWorkspace(workspaceEgressDeciders, [
    ['rules are replaced', RULES, shared, [['WorkspaceRulesSet', { allow: ['b.test'] }]]],
    ['rules are added', RULES, adding, [['WorkspaceRulesSet', { allow: ['a.test', 'b.test'] }]]],
    [
      'a conversation has its own',
      RULES,
      { ...adding, conversation: 'c' },
      [['ConversationRulesSet', { allow: ['b.test'] }]],
    ],
  ]);
});

describe('git', () => {
  const refs = [{ ref: 'refs/heads/a' }, { ref: 'refs/heads/b' }];
  const push = { type: 'StartPush', refs: refs.slice(1), approved: false };
  const CHANGED = [...READY, event('InputAdmitted', {}, BOB)];
  const refused = (reason) => [['GitPushRefused', { reason }], '!forbidden'];
  const copy = (origin) => [requested({ origin: { agent_opened: false, hands: [], ...origin } }), ready];
  specifyRig(rigGitDeciders, [
    ["a person's own rig pushes", READY, push, ['GitPushStarted']],
    ['one that another has changed needs approval', CHANGED, push, refused('not_approved')],
    ['so does a copy of one', copy({ hands: [authorOf(BOB)] }), push, refused('not_approved')],
    [
      'so does one with a damaged event',
      [...READY, event('EventDamaged', { was: null, named: null })],
      push,
      refused('not_approved'),
    ],
    ['with approval it pushes', CHANGED, { ...push, approved: true }, ['GitPushStarted']],
    [
      "an agent's rig never pushes",
      [requested({}, AGENT), ready],
      { ...push, approved: true },
      refused('opened_by_agent'),
    ],
    ['nor does a copy of one', copy({ agent_opened: true }), push, refused('opened_by_agent')],
    [
      'each ref has its outcome',
      READY,
      { type: 'FinishPush', refs, rejected: ['refs/heads/b'] },
      ['GitPushed', ['GitPushRefused', { reason: 'forge' }]],
    ],
  ]);
  const login = { forge: 'git.test', person: 'ada', username: 'u' };
  specifyWorkspace(workspaceGitDeciders, [
    ['a person logs in', [], { type: 'LogInToForge', login }, [['ForgeLoggedIn', login]]],
    ['they log out', [event('ForgeLoggedIn', login)], { type: 'LogOutOfForge', ...login }, ['ForgeLoggedOut']],
    [
      'no one else is logged in by that',
      [event('ForgeLoggedIn', login)],
      { type: 'LogOutOfForge', ...login, person: 'bob' },
      ['!not_found'],
    ],
  ]);
});

describe('ports', () => {
  const forward = (guest_port) => ({ guest_port, host_port: guest_port, kept: true });
  const FORWARDED = [...READY, event('PortForwarded', forward(80))];
  const SHARED = [...FORWARDED, event('PortShared', { guest_port: 80, lan_port: 9 })];
  const FULL = [...READY, ...times(LIMITS.keptForwards, (index) => event('PortForwarded', forward(index + 1000)))];
  const on80 = (type, fields) => ({ type, by, guest_port: 80, ...fields });
  specifyRig(portDeciders, [
    ['a forward is recorded', READY, on80('ForwardPort', forward(80)), ['PortForwarded']],
    ['it is recorded once', FORWARDED, on80('ForwardPort', forward(80)), []],
    ['a rig has only so many', FULL, on80('ForwardPort', forward(80)), ['!busy']],
    ['a closing rig gets none', CLOSING, on80('ForwardPort', forward(80)), ['!rig_closed']],
    ['a port is shared', FORWARDED, on80('SharePort', { lan_port: 9 }), ['PortShared']],
    ['the sharing ends', SHARED, on80('SharePort', { lan_port: null }), ['PortUnshared']],
    ['it ends only if it began', FORWARDED, on80('SharePort', { lan_port: null }), []],
    ['a port is named', FORWARDED, on80('NamePort', { name: 'a.localhost' }), ['PortNamed']],
    ['a forward is released', FORWARDED, on80('ReleasePort'), ['PortReleased']],
    ['it must exist for that', READY, on80('ReleasePort'), ['!not_found']],
  ]);
});

describe('recording', () => {
  const pause = (caller, paused = true) => ({ type: 'SetRecordingPaused', caller, paused });
  specifyRig(recordingDeciders, [
    ['the opener pauses it', READY, pause(ADA), ['RecordingPaused']],
    ['another member cannot', READY, pause(BOB), ['!forbidden']],
    ['the person in control can', HELD, pause(BOB), ['RecordingPaused']],
    ['a viewer cannot', READY, pause(VIEWER), ['!forbidden']],
    ['it resumes', [...READY, event('RecordingPaused')], pause(ADA, false), ['RecordingResumed']],
    ['one that runs needs no resume', READY, pause(ADA, false), []],
    ['a rig that is not recorded has none', [requested({ recorded: false }), ready], pause(ADA), ['!invalid']],
  ]);
});

describe('rescues', () => {
  const terms = { draft: { file: 'f' }, reason: 'closed', expiresAt: NOW, hostId: 'h' };
  const RESCUED = [...CLOSING, event('WorkRescued', { file: 'f', reason: 'closed' })];
  const failure = { type: 'RecordRescueFailure', data: { occasion: 'closed', reason: 'No.' }, since: CLOSING.length };
  specifyRig(rigRescueDeciders, [
    ['a draft becomes a rescue', CLOSING, { type: 'KeepDraft', ...terms }, [['WorkRescued', { rescue_id: 'rig_1-1' }]]],
    ['it does so once', RESCUED, { type: 'KeepDraft', ...terms }, []],
    ['a failure is recorded', CLOSING, failure, ['RescueFailed']],
    ['it is recorded once', [...CLOSING, event('RescueFailed', failure.data)], failure, []],
  ]);
  const found = (history) => ({ type: 'KeepFoundDraft', rig: rigAfter(history), ...terms });
  specifyWorkspace(workspaceRescueDeciders, [
    ['a draft that a rig left becomes a rescue', [], found(CLOSING), ['RescueFound']],
    ['it does not if the rig has its last work', [], found(RESCUED), []],
    ['it does not if the work was discarded', [], found([...READY, event('RigClosing', { discard: true })]), []],
    [
      'a carry-back is recorded',
      [],
      { type: 'RecordCarryBack', data: { whole: true } },
      [['RescueCarriedBack', { whole: true }]],
    ],
    [
      'a removal is recorded',
      [],
      { type: 'RemoveRescue', data: { reason: 'expired' } },
      [['RescueRemoved', { reason: 'expired' }]],
    ],
  ]);
});

describe('snapshots', () => {
  const made = { checkpoint_id: 'c', name: 'checkpoint-2', snapshot: 's', bytes: 1 };
  const SAVED = [...READY, event('CheckpointMade', made)];
  const save = (checkpoint_id, name) => ({
    type: 'RecordCheckpoint',
    by,
    saved: { checkpoint_id, snapshot: 's' },
    name,
  });
  const rewind = (machine_id) => ({ type: 'RecordRewind', by, data: { machine_id } });
  specifyRig(rigSnapshotDeciders, [
    ['a fork is recorded', READY, { type: 'RecordFork', by, data: {} }, ['RigForked']],
    ['a closing rig has none', CLOSING, { type: 'RecordFork', by, data: {} }, ['!rig_closed']],
    ['a checkpoint gets a free name', SAVED, save('t'), [['CheckpointMade', { name: 'checkpoint-3' }]]],
    ['a name is used once, in any letter case', SAVED, save('t', 'Checkpoint-2'), ['!invalid']],
    ['a checkpoint is recorded once', SAVED, save('c'), []],
    ["a step's name is refused", SAVED, save('t', 'Step-3'), ['!invalid']],
    ['a rewind names the new machine', SAVED, rewind('n'), ['RigRewound']],
    ['it is recorded once', SAVED, rewind('m'), []],
    ['a checkpoint is removed', SAVED, { type: 'RemoveCheckpoint', caller: ADA, id: 'c' }, ['CheckpointRemoved']],
    [
      'the control lock holds',
      [...SAVED, HELD.at(-1)],
      { type: 'RemoveCheckpoint', caller: ADA, id: 'c' },
      ['!control_held'],
    ],
  ]);
  const kept = (spec = {}) => [event('CheckpointKept', { ...made, expires_at: AT, heritage: { spec } })];
  const keep = (caller, rig) => ({ type: 'KeepCheckpoint', caller, id: 'c', forMs: MINUTE, rig });
  const start = { type: 'SetStartingPoint', id: 'c', on: true };
  specifyWorkspace(workspaceSnapshotDeciders, [
    [
      "a live rig's checkpoint is kept",
      [],
      keep(ADA, rigAfter(SAVED)),
      [['CheckpointKept', { expires_at: '2030-01-01T00:01:00.000Z' }]],
    ],
    ['one that is gone is not', [], keep(ADA, rigAfter(READY)), ['!not_found']],
    ['another member cannot change its expiry', kept(), keep(BOB), ['!forbidden']],
    ['an admin can', kept(), keep(ADMIN), ['CheckpointKept']],
    [
      'it is released',
      kept(),
      { type: 'ReleaseCheckpoint', id: 'c' },
      [['CheckpointReleased', { reason: 'requested' }]],
    ],
    [
      'it expires',
      kept(),
      { type: 'ExpireCheckpoint', id: 'c', expiresAt: AT },
      [['CheckpointReleased', { reason: 'expired' }]],
    ],
    ['it stays if it was kept anew', kept(), { type: 'ExpireCheckpoint', id: 'c', expiresAt: 'earlier' }, []],
    ['a kept one becomes the starting point', kept(), start, ['StartingPointSet']],
    ['no other does', [], start, ['!invalid']],
    ['a private one does not', kept({ private: true }), start, ['!invalid']],
  ]);
});

describe('capacity', () => {
  const expire = (after, holderSeenAt = 0) => ({ type: 'Expire', holderSeenAt, after });
  const check = (work, fields) => ({
    type: 'ReportActivity',
    work,
    sinceCheckMs: 1000,
    sinceWorkMs: 0,
    after: MINUTE,
    ...fields,
  });
  const BUSY = [...READY, event('ActivitySeen', { work: 'output' })];
  specifyRig(rigCapacityDeciders, [
    ['nothing is due early', READY, expire(MINUTE - 1), []],
    ['an idle rig parks', READY, expire(MINUTE), [['RigParked', { reason: 'idle' }]]],
    ['it closes at twice that time', READY, expire(2 * MINUTE), [['RigClosing', { reason: 'idle' }]]],
    ['a busy rig is not idle', BUSY, expire(2 * MINUTE), []],
    ['its lifetime ends all the same', BUSY, expire(1440 * MINUTE), [['RigClosing', { reason: 'lifetime' }]]],
    ['control lapses', HELD, expire(2 * MINUTE), [['ControlReleased', { reason: 'lapsed' }]]],
    ['a request by its holder keeps it', HELD, expire(2 * MINUTE, NOW + MINUTE), ['ControlRenewed']],
    ['work is seen', READY, check('output'), ['ActivitySeen']],
    ['work just after an action is part of that', READY, check('output', { after: 10 }), []],
    ['work ends after a while', BUSY, check(null, { sinceWorkMs: MINUTE }), ['ActivityEnded']],
    ['an idle rig is evicted', READY, { type: 'Evict' }, [['RigClosing', { reason: 'evicted' }]]],
    ['one under control is not', HELD, { type: 'Evict' }, []],
    ['one that boots is not', [requested()], { type: 'Evict' }, []],
  ]);
  specifyWorkspace(quotaDeciders, [
    ['a quota is set', [], { type: 'SetQuota', quota: { name: 'ada' } }, ['QuotaSet']],
    [
      'it is removed in any letter case',
      [event('QuotaSet', { name: 'ada' })],
      { type: 'RemoveQuota', name: 'Ada' },
      ['QuotaRemoved'],
    ],
    ['it must exist for that', [], { type: 'RemoveQuota', name: 'ada' }, ['!not_found']],
  ]);
});
