import { requireMayChange } from '../../actors/access/permissions.js';
import type { MachineAction } from '../../actors/actions/action-call.js';
import type { Chokepoint } from '../../actors/rig/chokepoint.js';
import type { LiveRig } from '../../actors/rig/live-rig.js';
import type { RewindTarget } from '../../actors/rig/machine-connection.js';
import type { Rig } from '../../actors/rig/rig.js';
import type { Rewound } from '../../protocol/checkpoints.js';
import { invalid } from '../../protocol/errors.js';
import { recordOf, type SnapshotParts, unlessItCanSave } from './actions.js';
import { replaceMachine } from './rewind.js';

type Promoted = Pick<Rewound, 'before'>;

export function parentIdOf({ id, spec: { origin } }: Rig): string {
  if (origin && !origin.starting_point) return origin.rig;
  throw invalid(`Rig ${id} is not a fork, so it has no parent whose place it could take.`);
}

/** The parent's half of a promotion. */
function takeOverAction({ core }: SnapshotParts): MachineAction<RewindTarget, Promoted> {
  return {
    name: 'promote',
    mutates: true,
    record: ({ checkpoint_id }) => ({ fork: checkpoint_id }),
    refusal: unlessItCanSave(core),
    async run(fork, context) {
      const { before, sentences } = await replaceMachine(fork, context);
      const { id, spec } = context.live.rig;
      const done = `The fork "${fork.name}" has taken the place of ${id}, so act in slot "${spec.slot}" again. It has the fork's files and programs, but their connections to the outside have ended.`;
      return { summary: [done, ...sentences].join(' '), fields: { before } };
    },
  };
}

/** An action on the fork, which saves it and has its parent take that machine. So it passes the checks of both rigs. */
export function promoteAction(
  parts: SnapshotParts & { chokepoint: Chokepoint },
): MachineAction<LiveRig, Promoted & { said: string }> {
  return {
    name: 'hand_over',
    mutates: false,
    record: (parent) => ({ parent: parent.rig.id }),
    refusal: unlessItCanSave(parts.core),
    async run(parent, { live, caller, signal }) {
      requireMayChange(parent.rig, caller);
      await using taken = await parts.snapshots.take(live, { signal });
      // Who has changed the fork is read after the save, so that it covers all that the snapshot holds.
      const { id, spec, openedBy, changedBy } = live.rig;
      const fork = { checkpoint_id: id, name: spec.slot, snapshot: taken.id, hands: [openedBy, ...changedBy] };
      const { text, before } = await parts.chokepoint.actOnMachine(parent, caller, takeOverAction(parts), fork, {
        signal,
      });
      return {
        summary: 'The parent has taken this machine.',
        fields: { before, said: text },
        record: recordOf(taken.saved),
      };
    },
  };
}
