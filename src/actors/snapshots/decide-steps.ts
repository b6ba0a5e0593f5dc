import type { RigEvent, RigEventData } from '../../events/streams.js';
import { RigyardError } from '../../protocol/errors.js';
import { SYSTEM } from '../../protocol/principal.js';
import { type Decision, NOTHING, record } from '../rig/decision.js';
import { isLive, type Rig } from '../rig/rig.js';
import { type Step, thinnedOut } from './steps.js';

export type SavedStep = Omit<RigEventData<'StepSaved'>, 'name'>;

export function takesSteps({ spec, openedBy, machine }: Rig): boolean {
  return machine?.can_save === true && (spec.steps ?? (spec.lasting === true || openedBy.kind === 'agent'));
}

/** Whether an action has changed the rig, and the rig has since come to rest. What a person does in control is saved once they hand back. */
export function isAtRestUnsaved({ state, lastChange, actions, control }: Rig): boolean {
  return state === 'ready' && lastChange?.isSaved === false && control === null && Object.keys(actions).length === 0;
}

/** What a step that is saved now says of the rig. */
export function stepFactsOf({
  lastChange,
  steps,
  atStep,
  version,
}: Rig): Pick<SavedStep, 'action_id' | 'action' | 'saved_version'> {
  const change = lastChange ?? steps.find(({ checkpoint_id }) => checkpoint_id === atStep);
  return { action_id: change?.action_id ?? null, action: change?.action ?? null, saved_version: version };
}

/** The step that an undo goes to. */
export function undoStepOf(rig: Rig): Step {
  const step = rig.steps.find(({ checkpoint_id }) => checkpoint_id === rig.undoStep);
  if (step) return step;
  const why = takesSteps(rig)
    ? 'has no step from before its last change. To start again from the beginning, close the rig and open another'
    : 'takes no steps. A lasting rig does, and so does one that an agent opened, unless steps are turned off';
  throw new RigyardError('not_found', `There is nothing to undo to: this rig ${why}.`);
}

function removal(ids: string[]): RigEvent[] {
  return ids.length > 0 ? [{ type: 'StepsRemoved', data: { checkpoint_ids: ids } }] : [];
}

export function saveStep(rig: Rig, saved: SavedStep): RigEvent[] {
  return [
    { type: 'StepSaved', data: { ...saved, name: `step-${rig.stepCount + 1}` } },
    ...removal(thinnedOut(rig).map(({ checkpoint_id }) => checkpoint_id)),
  ];
}

export const stepDeciders = {
  /** A step of a machine that a rewind has since replaced would follow from the wrong step, so it is dropped. */
  RecordStep(rig: Rig, { saved }: { saved: SavedStep }): Decision {
    const isStale = (rig.rewound?.version ?? 0) > saved.saved_version;
    const isRepeat = rig.steps.some(({ checkpoint_id }) => checkpoint_id === saved.checkpoint_id);
    return !isLive(rig.state) || isStale || isRepeat ? NOTHING : record(SYSTEM, ...saveStep(rig, saved));
  },

  DropSteps({ steps }: Rig, { ids }: { ids: readonly string[] }): Decision {
    return record(SYSTEM, ...removal(steps.flatMap(({ checkpoint_id: id }) => (ids.includes(id) ? [id] : []))));
  },
};
