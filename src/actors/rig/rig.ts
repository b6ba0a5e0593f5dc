import { type SnapshotFrom, transition } from 'xstate';
import { LIFECYCLE_EVENTS, type LifecycleEvent } from '../../events/rig.js';
import { isDamage } from '../../events/store/damage.js';
import type { Fact, StoredEvent } from '../../events/store/store.js';
import { type RigEvent, rigOfStream } from '../../events/streams.js';
import type { RigStateName } from '../../protocol/rig.js';
import { inheritedChangers } from '../snapshots/heritage.js';
import { type Affairs, affairsAfter, NO_RESCUES } from './affairs.js';
import { afterDamage } from './after-damage.js';
import { type RigContext, rigMachine } from './statechart.js';

/** A rig as it stands after some event. Plain data, so that a projection can keep it in a checkpoint. */
export interface Rig extends RigContext, Affairs {
  state: RigStateName;
  version: number;
  /** Of the last of its events that could not be read. */
  damagedVersion?: number;
}

type RigSnapshot = SnapshotFrom<typeof rigMachine>;

export function isLive(state: RigStateName): state is 'booting' | 'ready' | 'parked' {
  return state === 'booting' || state === 'ready' || state === 'parked';
}

export function snapshotOf({ state, version: _version, ...context }: Rig): RigSnapshot {
  return rigMachine.resolveState({ value: isLive(state) ? { live: state } : state, context });
}

export function rigOf({ value, context }: RigSnapshot, affairs: Affairs, version: number): Rig {
  return { ...context, ...affairs, state: typeof value === 'string' ? value : value.live, version };
}

/** A rig's stream can also hold events of other deciders. */
export function isLifecycleEvent<E extends Fact>(event: E): event is E & LifecycleEvent {
  return Object.hasOwn(LIFECYCLE_EVENTS, event.type);
}

export function isFirstEvent(event: StoredEvent): event is StoredEvent<Extract<RigEvent, { type: 'RigRequested' }>> {
  return event.type === 'RigRequested';
}

/** The rig after one more event of its stream. It never acts. */
export function evolve(rig: Rig | undefined, event: StoredEvent): Rig {
  if (!rig) return begin(event);
  if (isDamage(event)) return afterDamage(rig, event);
  // Its `RigClosing` was damaged.
  if (isLive(rig.state) && rig.damagedVersion && event.type === 'RigClosed')
    return evolve(evolve(rig, { ...event, type: 'RigClosing' }), event);
  const affairs = affairsAfter(rig, event as StoredEvent<RigEvent>);
  if (!isLifecycleEvent(event)) return { ...rig, ...affairs, version: event.version };
  return rigOf(transition(rigMachine, snapshotOf(rig), event)[0], affairs, event.version);
}

function begin(event: StoredEvent): Rig {
  const id = rigOfStream(event.stream);
  if (id === null || !isFirstEvent(event)) {
    throw new Error(`The stream ${event.stream} does not start with RigRequested.`);
  }
  const at = Date.parse(event.at);
  return {
    id,
    workspace: event.workspace,
    conversation: event.conversation,
    spec: event.data,
    openedBy: event.by,
    openedAt: at,
    stage: 'starting',
    machine: null,
    lastUsedAt: at,
    lastActionAt: null,
    busy: null,
    control: null,
    handback: null,
    greeted: [],
    actions: {},
    views: {},
    closeReason: null,
    failure: null,
    allow: event.data.allow,
    asks: [],
    forwards: [],
    changedBy: inheritedChangers(event.data.origin, event.by),
    checkpoints: [],
    rewound: null,
    rescues: NO_RESCUES,
    recordingPaused: false,
    replies: [],
    state: 'booting',
    version: event.version,
  };
}
