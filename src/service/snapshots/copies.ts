import { requireLive } from '../../actors/access/permissions.js';
import { isOutsider } from '../../actors/access/rig-audience.js';
import type { OpenOrder } from '../../actors/capacity/open-order.js';
import { choose } from '../../actors/core.js';
import { closeUnwanted } from '../../actors/rig/close-unwanted.js';
import type { LiveRig } from '../../actors/rig/live-rig.js';
import type { Scope } from '../../events/store/store.js';
import { RigyardError } from '../../protocol/errors.js';
import { authorOf, type Principal, SERVER } from '../../protocol/principal.js';
import type { Actors } from '../create-actors.js';
import { type CopySpec, freshSlot } from './copy-spec.js';

/** Where one new rig goes. By default that is a fresh slot of its parent's conversation. */
export type Place = { conversation?: string | null; slot?: string | null };

type Parts = Pick<Actors, 'core' | 'admission' | 'launcher' | 'workspaces' | 'policy'>;

/** Closes rigs that no caller was given, and saves none of their work. */
export async function discard(lives: readonly LiveRig[]): Promise<void> {
  const command = { type: 'Close', caller: SERVER, discard: true } as const;
  await Promise.all(lives.map(async (live) => (await closeUnwanted(live, command)) && live.gone));
}

/** Opens rigs from a snapshot. */
export class Copies {
  constructor(private readonly parts: Parts) {}

  async orderFor(caller: Principal, parent: Scope, place: Place, spec: CopySpec): Promise<OpenOrder> {
    const { core, launcher, workspaces, policy } = this.parts;
    const { workspace } = parent;
    const conversation = place.conversation ?? parent.conversation;
    return {
      workspace,
      conversation,
      by: authorOf(caller),
      launcher,
      lifetimeMs: choose(core.surfaces, 'surface', spec.surface).lifetimeMs,
      quotas: (await workspaces.get(workspace)).quotas,
      spec: {
        ...spec,
        slot: place.slot ?? freshSlot(),
        opened_by_outsider: isOutsider(caller, conversation) || undefined,
        forward_ports: spec.forward_ports && policy.forwardPorts,
        recorded: policy.recording.enabled,
      },
    };
  }

  /** Opens `count` such rigs, and waits until all are ready. If one fails or the signal aborts, none stays. */
  async open(order: OpenOrder, count: number, signal: AbortSignal): Promise<LiveRig[]> {
    signal.throwIfAborted();
    const others = Array.from({ length: count - 1 }, () => ({ ...order, spec: { ...order.spec, slot: freshSlot() } }));
    const lives = await this.parts.admission.openAll([order, ...others]);
    try {
      await Promise.all(lives.map(async (live) => requireLive(await live.booted(signal))));
      return lives;
    } catch (error) {
      await discard(lives);
      if (signal.aborted || !(error instanceof RigyardError)) throw error;
      const why = error.message.replace(/ Its disk is gone.*/, '');
      throw new RigyardError('action_failed', `No new rig is open. ${why}`, error.guestText);
    }
  }
}
