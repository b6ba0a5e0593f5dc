import { z } from 'zod';
import { refusal, unreachable } from './egress.js';

export const still = z.object({ mime: z.string(), base64: z.string(), width: z.number(), height: z.number() });
export type Still = z.infer<typeof still>;

/** What every action gives, beside its own fields. */
export const actionReply = z.looseObject({
  text: z.string().describe('What a model reads. Whatever came from the guest is fenced'),
  action_id: z.string(),
  image: still.optional(),
  warning: z
    .string()
    .optional()
    .describe('Says that the rig has lost its processes, or is near the end of its lifetime. `text` has it too'),
  refused: z.array(refusal).optional().describe('The connections that the gate refused meanwhile, if any'),
  unreachable: z.array(unreachable).optional().describe('The allowed hosts that could not be reached, if any'),
});
export type ActionReply = z.infer<typeof actionReply>;

export type ActionRequest = { action: string } & Record<string, unknown>;
/** Checks nothing, since what is valid depends on the rig's surface. The chokepoint checks it. */
export const actionRequest = z.custom<ActionRequest>();

export type OutputChannel = 'stdout' | 'stderr';

/** On the action socket, the first byte of each binary frame from the server. */
export const OUTPUT_BYTE: Record<OutputChannel, number> = { stdout: 1, stderr: 2 };
