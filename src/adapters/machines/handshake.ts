import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { Guest } from '../../plugin/guest.js';
import type { ImageRecipe } from '../../plugin/surface.js';
import { connectLink, type HostEnd } from '../link/host-end.js';
import type { Accept } from '../link/mux.js';
import type { Keeper } from './keeper.js';

export const LINK_SOCKET = 'link';
const FIRST_SILENCE_MS = 3000;

export function hostnameOf(machineId: string): string {
  return `rig-${machineId.slice(0, 8)}`;
}

/** If a server died while QEMU waited to write to it, QEMU may send nothing to the next connection. The one after works. */
async function reach(keeper: Keeper, accept: Accept, signal: AbortSignal): Promise<HostEnd> {
  for (let silenceMs = FIRST_SILENCE_MS; ; silenceMs *= 2) {
    const socket = await keeper.connect(LINK_SOCKET);
    let silent = false;
    const giveUp = (): void => {
      silent = socket.bytesRead === 0;
      if (silent) socket.destroy();
    };
    const timer = keeper.launchedHere ? undefined : setTimeout(giveUp, silenceMs);
    try {
      return await connectLink(socket, accept, signal, keeper.launchedHere);
    } catch (error) {
      if (!silent) throw error;
    } finally {
      clearTimeout(timer);
    }
  }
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
  const link = await reach(keeper, accept, signal);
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
