import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { Guest } from '../../plugin/guest.js';
import type { ImageRecipe } from '../../plugin/surface.js';
import { connectLink, type HostEnd } from '../link/host-end.js';
import type { Accept } from '../link/mux.js';
import type { Keeper } from './keeper.js';

export const LINK_SOCKET = 'link';

export function hostnameOf(machineId: string): string {
  return `rig-${machineId.slice(0, 8)}`;
}

/**
 * Connects to a machine's agent, and gives the guest its own time, randomness and name before anything else runs.
 * First boot, restore and adoption all come through here.
 */
export async function shakeHands(
  keeper: Keeper,
  { env, workdir }: Pick<ImageRecipe, 'env' | 'workdir'>,
  replyTimeoutMs: number,
  signal: AbortSignal,
  accept: Accept = (_service, stream) => stream.close(),
): Promise<HostEnd> {
  const socket = await keeper.connect(LINK_SOCKET);
  const link = await connectLink(socket, accept, signal, keeper.launchedHere);
  try {
    const identity = {
      hostname: hostnameOf(keeper.id),
      machine_id: keeper.id,
      entropy_base64: randomBytes(64).toString('base64'),
    };
    await new Guest(link, replyTimeoutMs).call(
      'hello',
      { ...identity, time_ms: Date.now(), env, workdir },
      z.unknown(),
      { signal },
    );
    return link;
  } catch (error) {
    link.disconnect();
    throw error;
  }
}
