import { z } from 'zod';
import { carriedFacts, rescueInfo } from '../protocol/rescues.js';

/** A rescue as it is stored. It has all that a list shows, so that no list has to read its rig's other events. */
export const storedRescue = rescueInfo
  .omit({ id: true, workspace: true, conversation: true, carried: true })
  .extend({ rescue_id: z.string(), host_id: z.string(), file: z.string() });
export type StoredRescue = z.infer<typeof storedRescue>;

const rescue = z.object({ rescue_id: z.string(), rig: z.string() });

export const RIG_RESCUE_EVENTS = {
  WorkRescued: storedRescue.describe(
    "The rig's work was [saved](rescue.md): as it `closed`, after it `crashed`, or before it was `rewound` or `overwritten`",
  ),
  RescueFailed: z
    .object({ occasion: rescueInfo.shape.reason, reason: z.string() })
    .describe("The rig's latest work could not be saved on that `occasion`"),
};

/** These are in the workspace's stream, because a rig's stream takes nothing after its last event. */
export const WORKSPACE_RESCUE_EVENTS = {
  RescueFound: storedRescue.describe(
    'The server found work that a rig saved before its host was lost or its home restored',
  ),
  RescueCarriedBack: rescue
    .extend(carriedFacts.shape)
    .describe("The event's author carried a rescue back. If `whole` is true, the host has all of it"),
  RescueRemoved: rescue
    .extend({ reason: z.enum(['requested', 'expired', 'over_size']) })
    .describe('The rescue was removed. The reason is `requested`, `expired` or `over_size`'),
};
