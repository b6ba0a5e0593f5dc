import { z } from 'zod';

/** What starts a hibernation. A rig whose machine is lost hibernates too, with the reason `crashed`. */
export const hibernationCause = z.enum(['requested', 'idle', 'evicted', 'shutdown']);

export const hibernationInfo = z.object({
  reason: z.enum([...hibernationCause.options, 'crashed']),
  bytes: z.number().describe('On disk, with what it shares with others'),
  lost_memory: z
    .string()
    .nullable()
    .describe('Why only its disk is kept, if that is so. It then wakes with its files, and none of its processes'),
});
export type HibernationInfo = z.infer<typeof hibernationInfo>;

const WHY: Record<HibernationInfo['reason'], string> = {
  requested: 'on request',
  idle: 'after standing idle',
  evicted: 'to make room for another rig',
  shutdown: 'as the server stopped',
  crashed: 'when its machine was lost',
};

export const whyHibernated = (reason: HibernationInfo['reason']): string => WHY[reason];

/** For whoever wakes a rig that boots from its disk. `why` is a sentence. */
export function describeLostProcesses(why: string | null): string {
  const cause = why ?? 'Its saved memory is damaged, or does not fit the QEMU or the processor that this host has now.';
  return `This rig has booted from its disk: its files are there, but its processes are gone. ${cause}`;
}
