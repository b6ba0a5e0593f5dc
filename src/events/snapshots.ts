import { z } from 'zod';
import { author } from '../protocol/principal.js';
import { LIFECYCLE_EVENTS, origin } from './rig.js';

const checkpoint = z.object({ checkpoint_id: z.string(), name: z.string() });
const saved = checkpoint.extend({ snapshot: z.string(), bytes: z.number() });

/** What a copy of a rig inherits from it. */
const heritage = origin.pick({ rig: true, agent_opened: true, hands: true }).extend({
  family: origin.shape.family.unwrap(),
  spec: LIFECYCLE_EVENTS.RigRequested.omit({
    slot: true,
    origin: true,
    expires_at: true,
    recorded: true,
    replaces: true,
    evicted: true,
    lasting: true,
  }),
});
export type Heritage = z.infer<typeof heritage>;

export const RIG_SNAPSHOT_EVENTS = {
  RigForked: z
    .object({ rigs: z.array(z.string()), checkpoint: z.string().nullable() })
    .describe('The listed rigs were opened as copies of this one'),
  CheckpointMade: saved.describe('The rig was saved under that name'),
  StepSaved: saved
    .extend({
      action_id: z.string().nullable(),
      action: z.string().nullable(),
      /** The rig's version when its machine was saved. Later actions may have begun before this event. */
      saved_version: z.number(),
      /** True if it was saved only because the machine was about to be replaced. */
      before_rewind: z.boolean().optional(),
    })
    .describe('The server saved the rig by itself, after that action'),
  StepsRemoved: z
    .object({ checkpoint_ids: z.array(z.string()) })
    .describe('The server removed older steps, to thin them or to stay within the disk budget'),
  CheckpointRemoved: checkpoint.describe('The checkpoint was removed'),
};

/** Each is scoped to the conversation of the checkpoint's rig. */
export const WORKSPACE_SNAPSHOT_EVENTS = {
  CheckpointKept: saved
    .extend({ version: z.number(), made_by: author, made_at: z.string(), expires_at: z.string(), heritage })
    .describe('The checkpoint outlasts its rig, until `expires_at`'),
  CheckpointReleased: checkpoint
    .extend({ reason: z.enum(['requested', 'expired']) })
    .describe('The checkpoint is no longer kept. The reason is `requested` or `expired`'),
  StartingPointSet: checkpoint.describe('New rigs of the same surface and engine start from this checkpoint'),
  StartingPointUnset: checkpoint.describe(
    'The checkpoint is no longer a starting point, so new rigs start from their image again',
  ),
};
