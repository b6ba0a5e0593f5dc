import type { ActOptions } from '../../actors/actions/action-call.js';
import type { Chokepoint } from '../../actors/rig/chokepoint.js';
import { rigInfoOf } from '../../projections/rig-info.js';
import type { ActionReply } from '../../protocol/action.js';
import type { CheckpointInfo, PromoteRequest, RewindRequest, Rewound } from '../../protocol/checkpoints.js';
import type { Principal } from '../../protocol/principal.js';
import type { RigStatus } from '../../protocol/rig.js';
import type { Rigs } from '../rig/rigs.js';
import { checkpointAction, forkAction, type ForkInput, type SnapshotParts } from './actions.js';
import { parentIdOf, promoteAction } from './promote.js';
import { rewindAction } from './rewind.js';

type Parts = SnapshotParts & { rigs: Rigs; chokepoint: Chokepoint };

/** Forks, checkpoints, rewinds and promotions. Each is an action on its rig, and passes the chokepoint. */
export class Forks {
  constructor(private readonly parts: Parts) {}

  /** Resolves when all the forks are ready. If one fails or the caller leaves, none stays. */
  async fork(
    caller: Principal,
    id: string,
    input: ForkInput,
    options: ActOptions,
  ): Promise<ActionReply & { rigs: RigStatus[] }> {
    const { rigs, chokepoint } = this.parts;
    return chokepoint.actOnMachine(await rigs.live(caller, id), caller, forkAction(this.parts), input, options);
  }

  async checkpoint(
    caller: Principal,
    id: string,
    name: string | null | undefined,
    options: ActOptions,
  ): Promise<ActionReply & CheckpointInfo> {
    const { rigs, chokepoint } = this.parts;
    return chokepoint.actOnMachine(await rigs.live(caller, id), caller, checkpointAction(this.parts), name, options);
  }

  async rewind(
    caller: Principal,
    id: string,
    request: RewindRequest,
    options: ActOptions,
  ): Promise<Rewound & { rig: RigStatus }> {
    const { rigs, chokepoint } = this.parts;
    const live = await rigs.live(caller, id);
    const { text, before, not_undone } = await chokepoint.actOnMachine(
      live,
      caller,
      rewindAction(this.parts),
      request,
      options,
    );
    return { rig: rigInfoOf(live.rig), text, before, not_undone };
  }

  /** Puts a fork in its parent's place, and closes it. `rig` is the parent. */
  async promote(
    caller: Principal,
    id: string,
    { close_others }: PromoteRequest,
    options: ActOptions,
  ): Promise<Omit<Rewound, 'not_undone'> & { rig: RigStatus }> {
    const { rigs, chokepoint } = this.parts;
    const fork = await rigs.live(caller, id);
    const parent = await rigs.live(caller, parentIdOf(fork.rig));
    const { said, before } = await chokepoint.actOnMachine(fork, caller, promoteAction(this.parts), parent, options);
    const isSibling = (rig: RigStatus): boolean =>
      rig.id !== id && rig.parent?.rig === parent.rig.id && !rig.parent.starting_point && !rig.lasting;
    const others = close_others ? (await rigs.list(caller)).filter(isSibling).map((rig) => rig.id) : [];
    // The parent has the fork's work, so only that of the others is rescued.
    const closing = await Promise.allSettled([id, ...others].map((each) => rigs.close(caller, each, each === id)));
    const open = [id, ...others].filter((_, index) => closing[index]?.status === 'rejected');
    const closed =
      open.length > 0
        ? `These forks could not be closed: ${open.join(', ')}.`
        : `${others.length > 0 ? 'The forks are' : 'The fork is'} closed.`;
    return { rig: rigInfoOf(parent.rig), text: `${said}\n${closed}`, before };
  }
}
