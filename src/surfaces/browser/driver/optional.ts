import { errnoOf } from '../../../plugin/guest-side.js';

/** A custom image may lack the program. Its rig's notes say so. */
export async function ifInstalled(running: Promise<unknown>): Promise<void> {
  await running.catch((error: unknown) => {
    if (errnoOf(error) !== 'ENOENT') throw error;
  });
}
