import { RigyardError } from '../../protocol/errors.js';
import { refusalOf } from '../access/permissions.js';
import type { Guard } from './action-call.js';

/** Refuses an action on the host's folder before it starts, so that the refusal is recorded as one, and repeats are summed. */
export const folderGuard: Guard = async (live, caller, call) => {
  // No one is asked for permission on behalf of a caller who would be refused anyway.
  if (!call?.action.usesHostFolder || refusalOf(live.rig, caller, call.action.mutates)) return undefined;
  try {
    await live.rescuesOf(caller).requireFolder();
    return undefined;
  } catch (error) {
    if (error instanceof RigyardError && error.code === 'forbidden') return error;
    throw error;
  }
};
