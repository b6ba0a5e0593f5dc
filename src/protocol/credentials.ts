import { z } from 'zod';

export const secretInfo = z.object({
  name: z.string(),
  hosts: z.array(z.string()),
  placeholder: z.string().describe('What the variable of that name holds in a rig'),
  rig: z.string().optional().describe('The rig that it is bound to. Without this, all rigs of the workspace have it'),
});
export type SecretInfo = z.infer<typeof secretInfo>;

export const loginInfo = z.object({ forge: z.string(), person: z.string(), username: z.string() });
export type LoginInfo = z.infer<typeof loginInfo>;
