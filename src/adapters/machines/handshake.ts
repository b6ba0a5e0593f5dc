import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { Guest } from '../../plugin/guest.js';
import type { ImageRecipe } from '../../plugin/surface.js';
import { MAX_COPIED_PROGRAMS } from '../../protocol/guest-services.js';
import { atHostSpeed } from '../host/host-speed.js';
import { connectLink, type HostEnd } from '../link/host-end.js';
import type { Accept } from '../link/mux.js';
import type { Keeper } from './keeper.js';

export const LINK_SOCKET = 'link';
const FIRST_SILENCE_MS = 3000;

export function hostnameOf(machineId: string): string {
  return `rig-${machineId.slice(0, 8)}`;
}

export interface Greeting extends Pick<ImageRecipe, 'env' | 'workdir'> {
  /** The machine whose name and machine id it has. Default: its own. */
  identity?: string;
  /** Whether it has had a link that broke, or was saved while it had one. */
  resumed?: boolean;
}

/** The agent in a checkpoint of format 1 sends neither field. */
const helloReply = z.object({
  lost_programs: z.boolean().optional(),
  thawed_programs: z.array(z.string().max(64)).max(MAX_COPIED_PROGRAMS).optional(),
});

/** If a server died while QEMU waited to write to it, QEMU may send nothing to the next connection. The one after works. */
async function reach(keeper: Keeper, fresh: boolean, accept: Accept, signal: AbortSignal): Promise<HostEnd> {
  for (let silenceMs = atHostSpeed(FIRST_SILENCE_MS); ; silenceMs *= 2) {
    const socket = await keeper.connect(LINK_SOCKET);
    let silent = false;
    const giveUp = (): void => {
      silent = socket.bytesRead === 0;
      if (silent) socket.destroy();
    };
    const timer = fresh ? undefined : setTimeout(giveUp, silenceMs);
    try {
      return await connectLink(socket, accept, signal, fresh);
    } catch (error) {
      if (!silent) throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}

/**
 * Connects to a machine's agent, and gives the guest its own time, randomness and name before anything else runs.
 * First boot, restore, fork and adoption all come through here.
 */
export async function handshake(
  keeper: Keeper,
  { env, workdir, identity = keeper.id, resumed }: Greeting,
  replyTimeoutMs: number,
  signal: AbortSignal,
  accept: Accept = (_service, stream) => stream.close(),
): Promise<HostEnd & { lostPrograms?: boolean; copiedPrograms?: string[] }> {
  const link = await reach(keeper, keeper.launchedHere && !resumed, accept, signal);
  try {
    const own = {
      hostname: hostnameOf(identity),
      machine_id: identity,
      resumed,
      entropy_base64: randomBytes(64).toString('base64'),
    };
    const hello = { ...own, time_ms: Date.now(), env, workdir };
    const reply = await new Guest(link, replyTimeoutMs).call('hello', hello, helloReply, { signal });
    const copiedPrograms = reply.thawed_programs?.map((name) => name.toWellFormed().replaceAll(/\p{C}/gu, '?'));
    return { ...link, lostPrograms: reply.lost_programs, copiedPrograms };
  } catch (error) {
    link.disconnect();
    throw error;
  }
}
