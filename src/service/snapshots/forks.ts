import type { ActOptions } from '../../actors/actions/action-call.js';
import type { Chokepoint } from '../../actors/rig/chokepoint.js';
import { rigInfoOf } from '../../projections/rig-info.js';
import type { ActionReply } from '../../protocol/action.js';
import type { CheckpointInfo } from '../../protocol/checkpoints.js';
import type { Principal } from '../../protocol/principal.js';
import type { RigStatus } from '../../protocol/rig.js';
import type { Rigs } from '../rig/rigs.js';
import { checkpointAction, forkAction, type ForkInput, rewindAction, type SnapshotParts } from './actions.js';

type Parts = SnapshotParts & { rigs: Rigs; chokepoint: Chokepoint };

/** Forks, checkpoints and rewinds. Each is an action on its rig, and passes the chokepoint. */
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
    checkpoint: string | null | undefined,
    options: ActOptions,
  ): Promise<{ rig: RigStatus; text: string }> {
    const { rigs, chokepoint } = this.parts;
    const live = await rigs.live(caller, id);
    const { text } = await chokepoint.actOnMachine(live, caller, rewindAction(this.parts), checkpoint, options);
    return { rig: rigInfoOf(live.rig), text };
  }
}
