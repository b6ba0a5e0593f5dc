import { DEFAULT_SLOT } from '../../protocol/rig.js';
import { sharesConversation } from '../capacity/eviction.js';
import { allBackends, type Core } from '../core.js';
import { LiveRig, type RigServices } from './live-rig.js';
import type { LiveRigs } from './live-rigs.js';
import { Mailbox } from './mailbox.js';
import { withMissingPlugins } from './missing-plugins.js';
import { isLive, type Rig } from './rig.js';

export interface LauncherParts
  extends Pick<
    RigServices,
    'openNetwork' | 'archive' | 'images' | 'pool' | 'rescue' | 'snapshots' | 'stepsEnabled' | 'openingEnv'
  > {
  core: Core;
  lives: LiveRigs;
  /** Removes what rigs that are over have left behind. It never rejects. */
  tidy(): Promise<unknown>;
  readmit(live: LiveRig): Promise<void>;
  /** Whether the ports and files of `lender` are open to `rig`. */
  lends(lender: Rig, rig: Rig): boolean;
}

/** Returns a rig its mailbox and its effects, which boot its machine or adopt the one that it has. */
export class Launcher {
  constructor(private readonly parts: LauncherParts) {}

  launch(rig: Rig, epoch: number): LiveRig {
    const { core, lives } = this.parts;
    const { claims, clock, log, privateFolders, surfaces } = core;
    const provided = { backend: allBackends(core).get(rig.spec.backend), surface: surfaces.get(rig.spec.surface) };
    const live: LiveRig = new LiveRig(new Mailbox(rig, epoch, core), {
      ...this.parts,
      ...withMissingPlugins(rig, provided),
      claims,
      clock,
      log,
      privateFolders,
      readmit: () => this.parts.readmit(live),
      neighbour: () => this.neighbourOf(rig),
      retire: async (isOver) => {
        if (isOver) await this.parts.openingEnv.remove(rig.spec.env);
        if (isOver) await claims.release(rig.id);
        lives.remove(rig.id);
        await this.parts.tidy();
      },
    });
    lives.add(live);
    return live;
  }

  /**
   * The rig whose ports and files this one uses, as a browser uses a terminal's. It is the one in the same slot, or in
   * the slot of the borrower's first ancestor, or in the default slot. A rig that is not enclosed lends nothing.
   */
  private neighbourOf(borrower: Rig): LiveRig | undefined {
    const { core, lives } = this.parts;
    const { spec } = borrower;
    const surface = core.surfaces.get(spec.surface)?.definition.neighbour;
    if (surface === undefined) return undefined;
    const isNear = ({ rig, network }: LiveRig): boolean =>
      network !== undefined &&
      isLive(rig.state) &&
      rig.spec.surface === surface &&
      sharesConversation(rig, borrower) &&
      this.parts.lends(rig, borrower);
    const near = lives.all().filter(isNear);
    const slots = [spec.slot, spec.origin?.family?.slot, DEFAULT_SLOT];
    return slots.flatMap((slot) => near.filter(({ rig }) => rig.spec.slot === slot))[0];
  }
}
