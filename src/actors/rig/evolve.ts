import { type AnyActorScope, createEmptyActor, type SnapshotFrom } from 'xstate';
import type { RigFact } from '../../events/facts.js';
import type { LifecycleEvent } from '../../events/rig.js';
import { type Damage, isDamage, mayHaveBeen } from '../../events/store/damage.js';
import type { Fact, Scope, Stamp } from '../../events/store/store.js';
import { evolveReplies, NO_REPLIES } from '../actions/evolve.js';
import { evolveAgent, NO_AGENT_STARTING } from '../agents/evolve.js';
import { evolveAsks, NO_ASKS } from '../asks/evolve.js';
import { evolveRigEgress, initialRigEgress } from '../egress/evolve.js';
import { evolveRigGit, initialRigGit } from '../git/evolve.js';
import { evolveLasting, NEVER_HIBERNATED } from '../lasting/evolve.js';
import { evolvePorts, NO_FORWARDS } from '../ports/evolve.js';
import { evolveRecording, NOT_PAUSED } from '../recording/evolve.js';
import { evolveRescues, NO_RESCUES } from '../rescues/evolve.js';
import { evolveRigSnapshots, initialRigSnapshots } from '../snapshots/evolve.js';
import { evolveSteps, NO_STEPS } from '../snapshots/steps.js';
import { isLive, type Rig } from './rig.js';
import { rigStatechart } from './statechart.js';

/** Each feature folds its own part of a rig, and returns only the fields that the event changes. */
const FEATURES: ((rig: Rig, event: RigFact) => Partial<Rig> | undefined)[] = [
  evolveReplies,
  evolveAgent,
  evolveAsks,
  evolveRigEgress,
  evolveRigGit,
  evolveLasting,
  evolvePorts,
  evolveRecording,
  evolveRescues,
  evolveRigSnapshots,
  evolveSteps,
];

type Requested = Extract<RigFact, { type: 'RigRequested' }>;
type Versioned = Fact & Stamp & { version: number };

const STATECHART_EVENTS = new Set<string>(rigStatechart.events);

const ignore = (): void => {};
const self = createEmptyActor();

/** The chart only assigns, so one scope that does nothing serves all. XState's `transition` would build an actor for each event. */
const INERT_SCOPE: AnyActorScope = {
  self,
  system: self.system,
  id: '',
  sessionId: '',
  logger: ignore,
  defer: ignore,
  emit: ignore,
  stopChild: ignore,
  actionExecutor: ignore,
};

function isForStatechart<E extends Fact>(event: E): event is E & LifecycleEvent {
  return STATECHART_EVENTS.has(event.type);
}

export function isFirstEvent<E extends Fact>(event: E): event is E & Requested {
  return event.type === 'RigRequested';
}

/** The rig after its first event. */
export function initialRig(id: string, event: Requested & Scope): Rig {
  const at = Date.parse(event.at);
  return {
    id,
    workspace: event.workspace,
    conversation: event.conversation,
    spec: event.data,
    openedBy: event.by,
    openedAt: at,
    state: 'booting',
    version: event.version,
    stage: 'starting',
    machine: null,
    lastUsedAt: at,
    lastActionAt: null,
    busy: null,
    control: null,
    actions: {},
    views: {},
    closeReason: null,
    failure: null,
    ...NO_REPLIES,
    ...NO_ASKS,
    ...initialRigEgress(event.data),
    ...initialRigGit(event.data, event.by),
    ...NO_FORWARDS,
    ...NOT_PAUSED,
    ...NO_RESCUES,
    ...NEVER_HIBERNATED,
    ...initialRigSnapshots(event.data),
    ...NO_STEPS,
    ...NO_AGENT_STARTING,
  };
}

/** The rig after one more event. This is the only fold of a rig: the mailbox, projections and the console all use it. */
export function evolve(before: Rig, event: Versioned): Rig {
  // A `RigClosed` can reach a live rig only if the `RigClosing` before it is damaged.
  if (isLive(before.state) && before.damagedVersion && event.type === 'RigClosed')
    return evolve(evolve(before, { ...event, type: 'RigClosing' }), event);
  // The same holds for the wake of a rig whose `RigHibernated` is damaged.
  if (before.state === 'hibernating' && before.damagedVersion && event.type === 'RigWoken')
    return evolve({ ...before, state: 'hibernated' }, event);
  const rig = { ...before, ...evolveLifecycle(before, event), version: event.version };
  for (const evolveFeature of FEATURES) Object.assign(rig, evolveFeature(before, event as RigFact));
  return rig;
}

/** Whether the statechart has a transition for the event. `evolve` passes over an event that it has none for. */
export function accepts(rig: Rig, event: Versioned): boolean {
  return !isForStatechart(event) || snapshotOf(rig).can(event);
}

export function snapshotOf(rig: Rig): SnapshotFrom<typeof rigStatechart> {
  const { state, control } = rig;
  const value = isLive(state) ? { live: { lifecycle: state, control: control ? 'held' : 'free' } } : state;
  return rigStatechart.resolveState({ value, context: rig });
}

function evolveLifecycle(rig: Rig, event: Versioned): Partial<Rig> | undefined {
  if (isDamage(event)) return { damagedVersion: event.version, ...machineNamedIn(rig, event) };
  if (!isForStatechart(event)) return undefined;
  const { value, context } = rigStatechart.transition(snapshotOf(rig), event, INERT_SCOPE);
  return { ...context, state: typeof value === 'string' ? value : value.live.lifecycle };
}

/** The machine has work in it, so the rig keeps it if its id can still be read from the damaged event. */
function machineNamedIn({ state, machine }: Rig, event: Damage): Partial<Rig> | undefined {
  const { named } = event.data;
  if (named === null || !mayHaveBeen(event, 'RigReady', 'RigRewound', 'RigWoken')) return undefined;
  return {
    machine: { accelerator: null, image: null, notes: [], ...machine, machine_id: named },
    state: state === 'booting' || state === 'hibernated' ? 'ready' : state,
    hibernation: null,
  };
}
