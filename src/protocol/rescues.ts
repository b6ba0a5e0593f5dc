import { z } from 'zod';
import { author } from './principal.js';
import { counted } from './units.js';

/** What a rescue is of. It is saved as its rig ends, or before something replaces the rig's work. */
export const rescueReason = z.enum(['closed', 'crashed', 'rewound', 'overwritten', 'damaged', 'unsaved']);
export type RescueReason = z.infer<typeof rescueReason>;

/** What a rescue holds. */
export const savedWork = z.object({
  saved_at: z.string(),
  bytes: z.number(),
  files: z.number().describe('How many files were changed, made or removed'),
  refs: z.number().describe('How many branches, tags and stashes were'),
  lacking: z.number().describe('How many parts of the work could not be saved. A carry-back names them'),
});

/** A rig's work, saved in the server's home. */
export const rescueInfo = savedWork.extend({
  id: z.string(),
  rig: z.string(),
  reason: rescueReason,
  workspace: z.string(),
  conversation: z.string().nullable(),
  surface: z.string(),
  slot: z.string(),
  opened_by: author,
  private: z.literal(true).optional().describe('Its rig was private'),
  worktree: z.string().nullable(),
  local_worktree: z.string().nullable(),
  expires_at: z.string(),
  carried: z.boolean().describe('Whether all of it has been carried back'),
});
export type RescueInfo = z.infer<typeof rescueInfo>;

/** What the host's side did with a rescue. */
export const carriedFacts = z.object({
  whole: z.boolean().describe('Whether the host now has all of it, in refs or files'),
  applied: z.boolean(),
  head: z
    .string()
    .regex(/^[0-9a-f]{40,64}$/)
    .optional(),
});
export type CarriedFacts = z.infer<typeof carriedFacts>;

/** A rescue's id is its rig's, a dash and a number. */
export const rigOfRescue = (id: string): string => id.replace(/-\d+$/, '');

/** Whether it is the work that its rig ended with. */
export const isLastWork = ({ reason }: { reason: RescueReason }): boolean =>
  reason === 'closed' || reason === 'crashed';

export function describeSavedWork({ files, refs }: { files: number; refs: number }): string {
  const parts = [files > 0 && counted(files, 'changed file'), refs > 0 && 'new commits, tags or stashes'];
  return parts.filter(Boolean).join(' and ') || 'a repository that is damaged or removed';
}

const OCCASIONS: Record<RescueReason, string> = {
  closed: 'the work that was saved as the rig closed',
  crashed: 'the work that was last saved before the rig failed',
  rewound: 'the work that a rewind replaced',
  overwritten: 'the work as it was before a sync overwrote some of it',
  damaged: 'the work as it was before a repository in the rig was damaged or removed',
  unsaved: "the work as it was when the rig's memory could not be saved",
};

export const describeRescue = ({ reason, saved_at }: Pick<RescueInfo, 'reason' | 'saved_at'>): string =>
  `${OCCASIONS[reason]}, of ${saved_at.slice(0, 16).replace('T', ' ')} UTC`;

/** For an agent and for a person alike, since a message may reach either. */
export const howToGet = ({ id, reason }: Pick<RescueInfo, 'id' | 'reason'>): string =>
  `To get it, run \`rigyard carry-back ${isLastWork({ reason }) ? rigOfRescue(id) : id}\`, or use the action carry_back with rescue "${id}".`;

/** What became of the work of a rig that has ended. Empty if it had none. */
export function describeOutcome(rig: { rescue: RescueOutcome | null; rescue_failure: string | null }): string {
  const { rescue, rescue_failure } = rig;
  const failed = rescue_failure === null ? '' : `Its latest work could not be saved: ${rescue_failure}`;
  if (!rescue) return failed;
  const isFresh = rescue.reason === 'closed' && rescue_failure === null;
  const saved = isFresh
    ? 'It had work that was not carried back, and that is saved as a rescue'
    : `Its work is saved as it was at ${rescue.saved_at.slice(0, 19).replace('T', ' ')} UTC`;
  const lacking =
    rescue.lacking > 0
      ? ` ${counted(rescue.lacking, 'part')} of it could not be saved, and a carry-back names each.`
      : '';
  return `${failed} ${saved}: ${describeSavedWork(rescue)}.${lacking} ${howToGet(rescue)}`.trim();
}

export const rescueOutcome = savedWork.extend({ id: z.string(), reason: rescueReason });
export type RescueOutcome = z.infer<typeof rescueOutcome>;

const MAX_NAMED = 3;

/** Tells of the work that waits from rigs which have ended, newest first. */
export function describeWaiting(all: readonly RescueInfo[]): string[] {
  const waiting = all.filter((each) => isLastWork(each) && !each.carried).toReversed();
  const lines = waiting
    .slice(0, MAX_NAMED)
    .map(
      (each) =>
        `Rig ${each.rig} ended with work that was not carried back (${describeSavedWork(each)}). It is saved, and is not in any new rig. ${howToGet(each)}`,
    );
  const more = waiting.length - lines.length;
  return more > 0
    ? [...lines, `The same holds for ${counted(more, 'earlier rig')}, which \`rigyard ls\` lists.`]
    : lines;
}
