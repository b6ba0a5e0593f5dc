import type { RigFact } from '../../events/facts.js';
import type { RigSpec } from '../../events/rig.js';
import type { RigEventData } from '../../events/streams.js';
import { replacesMachine } from '../../protocol/checkpoints.js';
import type { RigCheckpoint } from './evolve.js';

/** A checkpoint that the server took by itself. `previous` is the step that an undo goes to from there. */
export type Step = RigCheckpoint & RigEventData<'StepSaved'> & { number: number; previous: string | null };

export interface StepsState {
  /** Oldest first. After a rewind they form a tree. */
  steps: Step[];
  /** How many it has ever had. */
  stepCount: number;
  /** The step that the rig is at. Null if anything has changed it since. */
  atStep: string | null;
  undoStep: string | null;
  /** The last action that changed the rig, and whether a step has that change. */
  lastChange: { action_id: string; action: string; version: number; isSaved: boolean } | null;
}

export const NO_STEPS: StepsState = { steps: [], stepCount: 0, atStep: null, undoStep: null, lastChange: null };

/** The step that the rig's present state follows from. */
export const lastStepOf = ({ atStep, undoStep }: StepsState): string | null => atStep ?? undoStep;

const leavingStep = (state: StepsState): Partial<StepsState> => ({ atStep: null, undoStep: lastStepOf(state) });

/** What keeps the host's folder and a rig in step. */
const HOST_FOLDER_ACTIONS = ['sync', 'worktree_step', 'carry_back', 'apply_work'];

/** Where an agent runs inside the rig, an undo takes back its turn, so keystrokes and syncs do not count as changes. */
export function evolveSteps(
  state: StepsState & { spec: Pick<RigSpec, 'agent'> },
  event: RigFact,
): Partial<StepsState> | undefined {
  const { steps, stepCount, undoStep, lastChange } = state;
  const { version } = event;
  const hasTurns = state.spec.agent !== undefined;
  switch (event.type) {
    case 'ActionStarted': {
      const { action_id, action, mutates } = event.data;
      // A new machine has an event of its own, and an action that fails to bring one has changed nothing.
      if (!mutates || replacesMachine(action)) return undefined;
      if (hasTurns && HOST_FOLDER_ACTIONS.includes(action)) return undefined;
      return { ...leavingStep(state), lastChange: { action_id, action, version, isSaved: false } };
    }
    case 'InputSent':
      return hasTurns ? undefined : leavingStep(state);
    case 'GuestReported': {
      const { report_id: action_id, kind } = event.data;
      // No step is due in the middle of a turn.
      const isSaved = kind === 'prompt' || kind === 'tool';
      const action = kind === 'started' ? "the agent's start" : 'a turn';
      return { ...leavingStep(state), lastChange: { action_id, action, version, isSaved } };
    }
    case 'StepSaved': {
      const { checkpoint_id: id, saved_version } = event.data;
      const made = { version, made_by: event.by, made_at: event.at, number: stepCount + 1 };
      // A step with no change since the last one takes that one's place in the line.
      const twin = steps.find(({ checkpoint_id }) => checkpoint_id === state.atStep);
      const added = {
        steps: [...steps, { ...event.data, ...made, previous: twin ? twin.previous : undoStep }],
        stepCount: made.number,
      };
      if (lastChange && lastChange.version > saved_version) return { ...added, atStep: null, undoStep: id };
      return {
        ...added,
        atStep: id,
        lastChange: lastChange && { ...lastChange, isSaved: true },
      };
    }
    case 'RigRewound': {
      const { checkpoint_id, undo, before = null } = event.data;
      const step = steps.find((each) => each.checkpoint_id === checkpoint_id);
      // A second undo goes further back. An undo of any other rewind returns to where that began.
      return {
        atStep: step?.checkpoint_id ?? null,
        undoStep: undo ? (step?.previous ?? null) : before,
        lastChange: null,
      };
    }
    case 'StepsRemoved':
      return without(state, event.data.checkpoint_ids);
    case 'CheckpointRemoved':
      return without(state, [event.data.checkpoint_id]);
    case 'RigClosing':
    case 'RigFailed':
      return { ...NO_STEPS, stepCount };
  }
}

/** Whatever led to a removed step now leads to the nearest step before it. */
function without({ steps, atStep, undoStep }: StepsState, ids: readonly string[]): Partial<StepsState> {
  const removed = new Map(
    steps.flatMap((each) => (ids.includes(each.checkpoint_id) ? [[each.checkpoint_id, each]] : [])),
  );
  const surviving = (id: string | null): string | null => {
    const step = removed.get(id ?? '');
    return step ? surviving(step.previous) : id;
  };
  return {
    steps: steps.flatMap((each) =>
      removed.has(each.checkpoint_id) ? [] : [{ ...each, previous: surviving(each.previous) }],
    ),
    atStep: removed.has(atStep ?? '') ? null : atStep,
    undoStep: surviving(undoStep),
  };
}

/** All of this many latest steps are kept. */
const LATEST = 32;
/** Of the older ones, this many are kept each time that their age doubles. */
const PER_DOUBLING = 8;

/** The steps that go when the rig gets one more. Those that an undo could need next stay. */
export function thinnedOut({ steps, stepCount, atStep, undoStep }: StepsState): Step[] {
  return steps.filter(({ number, checkpoint_id: id }) => {
    const age = stepCount + 1 - number;
    const stride = 2 ** Math.floor(Math.log2(age / PER_DOUBLING));
    return age >= LATEST && (number - 1) % stride !== 0 && id !== atStep && id !== undoStep;
  });
}
