import type { MachineAction, MachineActionContext } from '../../actors/actions/action-call.js';
import { RESUMED } from '../../actors/actions/notices.js';
import { BootFailure } from '../../actors/host/machine.js';
import type { RewindTarget } from '../../actors/rig/machine-connection.js';
import type { Rig } from '../../actors/rig/rig.js';
import { undoStepOf } from '../../actors/snapshots/decide-steps.js';
import { checkpointOf } from '../../actors/snapshots/decide.js';
import { AbortScope } from '../../protocol/abort.js';
import type { RewindRequest, Rewound } from '../../protocol/checkpoints.js';
import { RigyardError } from '../../protocol/errors.js';
import { authorOf } from '../../protocol/principal.js';
import { type SnapshotParts, unlessItCanSave } from './actions.js';
import { describeNotUndone, notUndoneSince } from './not-undone.js';

/** A wrecked guest may never answer, so a rewind waits for its last step only this share of the guest's time to answer. */
const LAST_STEP_SHARE = 1 / 4;

type Replaced = Pick<Rewound, 'before'> & { sentences: string[] };

/** Saves the rig as a step, and then gives it the machine of that snapshot. */
export async function replaceMachine(
  to: RewindTarget,
  { live, caller, actionId, signal }: MachineActionContext,
): Promise<Replaced> {
  using patience = new AbortScope(signal);
  const { held } = live.connection;
  if (held)
    patience.abortAfter(held.guest.replyTimeoutMs * LAST_STEP_SHARE, () => new Error('The guest did not answer.'));
  const step = await live.stepTaker.takeBeforeRewind(patience.signal);
  const rescued = await live
    .rewind(authorOf(caller), { ...to, before: step?.checkpoint_id }, signal)
    .catch((error: unknown) => {
      if (!(error instanceof BootFailure)) throw error;
      throw new RigyardError('action_failed', `${error.message} The rig is as it was.`, error.consoleTail);
    });
  if (step) await live.stepTaker.noteRestored(to, actionId);
  const undoing = step ? `To undo this, rewind to "${step.name}".` : '';
  const failed =
    !step && live.rig.spec.steps !== false ? 'The rig could not be saved first, so this cannot be undone.' : '';
  return {
    before: step ? { id: step.checkpoint_id, name: step.name } : null,
    sentences: [undoing, failed, rescued].filter(Boolean),
  };
}

/** A command that looks at the result is a change too, so another undo after it would only come back here. */
function describeFurtherUndo({ steps, undoStep }: Rig): string[] {
  const earlier = steps.find(({ checkpoint_id }) => checkpoint_id === undoStep);
  return earlier ? [`To go further back, rewind to "${earlier.name}".`] : [];
}

export function rewindAction({ core, snapshots }: SnapshotParts): MachineAction<RewindRequest, Omit<Rewound, 'text'>> {
  return {
    name: 'rewind',
    mutates: true,
    record: ({ checkpoint, undo }) => ({ checkpoint: checkpoint ?? undefined, undo: undo || undefined }),
    refusal: unlessItCanSave(core),
    async run({ checkpoint: typed, undo }, context) {
      const { live } = context;
      await live.stepTaker.settled();
      const { checkpoint_id, name, snapshot, ...made } = undo ? undoStepOf(live.rig) : checkpointOf(live.rig, typed);
      await using _held = snapshots.hold(snapshot);
      const { before, sentences } = await replaceMachine(
        { checkpoint_id, name, snapshot, undo: undo || undefined },
        context,
      );
      const since = 'saved_version' in made ? Number(made.saved_version) : made.version;
      const not_undone = await notUndoneSince(core.store, live.rig.id, since);
      const outside = describeNotUndone(not_undone);
      const resumed = live.rig.lostProcesses?.isTold === false ? [] : [RESUMED];
      return {
        summary: [
          `The rig is back at "${name}".`,
          ...resumed,
          ...(undo ? describeFurtherUndo(live.rig) : []),
          ...sentences,
          ...outside.lines,
        ].join(' '),
        guestTexts: [outside.text],
        fields: { before, not_undone },
      };
    },
  };
}
