import type { RigCommand } from './commands.js';
import type { LiveRig } from './live-rig.js';

/** Closes a rig that no caller was given. Tells whether the close is stored. If not, it will be once the store is back. */
export async function closeUnwanted({ mailbox }: LiveRig, command: RigCommand): Promise<boolean> {
  try {
    await mailbox.send(command);
    return true;
  } catch {
    // Any other failure means that a person has taken control of it, or that another host has it.
    mailbox.sendThroughOutage(command).catch(() => {});
    return false;
  }
}
