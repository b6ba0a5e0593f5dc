import type { Stamp } from '../../events/store/store.js';
import type { RigEvent, RigEventData } from '../../events/streams.js';
import type { AskInfo } from '../../protocol/asks.js';
import type { Forward } from '../../protocol/ports.js';
import { type Author, sameAuthor } from '../../protocol/principal.js';
import { isLastWork, type RescueOutcome } from '../../protocol/rescues.js';

/** The version of the event that last changed it, which tells whether an agent has heard of it. */
export type Dated<T> = T & { version: number };

export type RigCheckpoint = Dated<RigEventData<'CheckpointMade'>> & { made_by: Author; made_at: string };

export interface RescueHistory {
  count: number;
  /** Of the latest. */
  lastFile: string | null;
  /** The work that the rig ended with. */
  last: RescueOutcome | null;
  /** Why its close could not save that. */
  failure: string | null;
  /** The version of the last failure, whatever its occasion. */
  failedAt: number;
  /** Its closer wanted nothing saved. */
  discarded: boolean;
}

export const NO_RESCUES: RescueHistory = {
  count: 0,
  lastFile: null,
  last: null,
  failure: null,
  failedAt: 0,
  discarded: false,
};

/** What is known of a rig beside its lifecycle and control. */
export interface Affairs {
  /** Its own egress rules. */
  allow: string[];
  /** Those that are pending, those whose answer holds while the rig lasts, and the last others that were settled. */
  asks: Dated<AskInfo>[];
  forwards: Dated<Forward>[];
  /** Who has mutated it or an ancestor, other than its opener. A rewind takes no one off. */
  changedBy: Author[];
  checkpoints: RigCheckpoint[];
  /** The last rewind. */
  rewound: Dated<{ by: Author; name: string; snapshot: string }> | null;
  /** The version at which the agent in its machine last started again. */
  agentRestartedAt?: number;
  rescues: RescueHistory;
  recordingPaused: boolean;
  /** The last reply to each agent. */
  replies: Dated<{ agent: Author }>[];
}

type Event = RigEvent & Stamp & { version: number };
type Before = Affairs & { id: string; openedBy: Author };

const KEPT_SETTLED_ASKS = 20;

const holdsForGood = ({ topic, state }: AskInfo): boolean =>
  state === 'answered' && (topic === 'native' || topic === 'phone');

function asksAfter({ id, asks }: Before, event: Event): Affairs['asks'] {
  const { version, by, at } = event;
  if (event.type === 'AskOpened') {
    const { ask_id, ...question } = event.data;
    const stale = asks.filter((ask) => ask.state !== 'pending' && !holdsForGood(ask)).slice(0, -KEPT_SETTLED_ASKS);
    const opened = { id: ask_id, rig: id, asked_by: by, asked_at: at, answer: null, answered_by: null, version };
    return [...asks.filter((ask) => !stale.includes(ask)), { ...opened, ...question, state: 'pending' }];
  }
  if (event.type !== 'AskAnswered' && event.type !== 'AskClosed') return asks;
  const outcome: Partial<AskInfo> =
    event.type === 'AskAnswered'
      ? { state: 'answered', answer: event.data.answer, picked: event.data.picked, answered_by: by }
      : { state: 'closed' };
  return asks.map((ask) => (ask.id === event.data.ask_id ? { ...ask, ...outcome, version } : ask));
}

function forwardsAfter({ forwards }: Before, event: Event): Affairs['forwards'] {
  const change = (port: number, fields: Partial<Dated<Forward>>): Affairs['forwards'] =>
    forwards.map((each) => (each.guest_port === port ? { ...each, ...fields } : each));
  switch (event.type) {
    case 'PortForwarded': {
      const fields = { ...event.data, version: event.version };
      const known = forwards.some((each) => each.guest_port === fields.guest_port);
      return known ? change(fields.guest_port, fields) : [...forwards, { ...fields, lan_port: null, name: null }];
    }
    case 'PortShared':
    case 'PortNamed':
      return change(event.data.guest_port, event.data);
    case 'PortUnshared':
      return change(event.data.guest_port, { lan_port: null });
    case 'PortReleased':
      return forwards.filter((each) => each.guest_port !== event.data.guest_port);
    case 'RigClosing':
    case 'RigFailed':
      return [];
    default:
      return forwards;
  }
}

function checkpointsAfter({ checkpoints }: Before, event: Event): Affairs['checkpoints'] {
  switch (event.type) {
    case 'CheckpointMade':
      return [...checkpoints, { ...event.data, version: event.version, made_by: event.by, made_at: event.at }];
    case 'CheckpointRemoved':
      return checkpoints.filter(({ checkpoint_id }) => checkpoint_id !== event.data.checkpoint_id);
    case 'RigClosing':
    case 'RigFailed':
      return [];
    default:
      return checkpoints;
  }
}

function rescuesAfter({ rescues }: Before, event: Event): RescueHistory {
  switch (event.type) {
    case 'WorkRescued': {
      const { rescue_id: id, reason, file, saved_at, bytes, files, refs, lacking } = event.data;
      const last = isLastWork({ reason }) ? { id, reason, saved_at, bytes, files, refs, lacking } : null;
      return { ...rescues, count: rescues.count + 1, lastFile: file, last };
    }
    case 'RescueFailed':
      return {
        ...rescues,
        failedAt: event.version,
        failure: event.data.occasion === 'closed' ? event.data.reason : null,
      };
    case 'RigClosing':
      return { ...rescues, discarded: event.data.discard ?? false };
    default:
      return rescues;
  }
}

/** Whether a mutation by that author would be the first by someone who did not open the rig. */
export function isNewChanger({ openedBy, changedBy }: Pick<Before, 'openedBy' | 'changedBy'>, by: Author): boolean {
  return ![openedBy, ...changedBy].some((known) => sameAuthor(known, by));
}

export function affairsAfter(rig: Before, event: Event): Affairs {
  const { by, version } = event;
  const mutates = event.type === 'InputAdmitted' || (event.type === 'ActionStarted' && event.data.mutates);
  const replied = event.type === 'ActionEnded' && by.kind === 'agent' && !event.data.unread;
  return {
    allow: event.type === 'EgressRulesSet' ? event.data.allow : rig.allow,
    asks: asksAfter(rig, event),
    forwards: forwardsAfter(rig, event),
    checkpoints: checkpointsAfter(rig, event),
    rescues: rescuesAfter(rig, event),
    rewound:
      event.type === 'RigRewound' ? { by, version, name: event.data.name, snapshot: event.data.snapshot } : rig.rewound,
    agentRestartedAt: event.type === 'RigReconnected' && event.data.lost_programs ? version : rig.agentRestartedAt,
    recordingPaused: event.type === 'RecordingPaused' || (rig.recordingPaused && event.type !== 'RecordingResumed'),
    changedBy: mutates && isNewChanger(rig, by) ? [...rig.changedBy, by] : rig.changedBy,
    replies: replied
      ? [...rig.replies.filter(({ agent }) => !sameAuthor(agent, by)), { agent: by, version }]
      : rig.replies,
  };
}
