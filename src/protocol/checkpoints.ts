import { z } from 'zod';
import { duration, label, whole } from './fields.js';
import { LIMITS } from './limits.js';
import type { GuestText } from './model-text.js';
import { author } from './principal.js';

/** Where a rig's machine came from, if not from an image. */
export const parent = z.object({
  rig: z.string(),
  version: z.number().describe("The parent's, when its machine was saved"),
  checkpoint: z.string().nullable().describe('Its name. Null for a fork of the parent as it ran'),
  starting_point: z.boolean().describe("Whether that checkpoint was the workspace's starting point"),
});
export type Parent = z.infer<typeof parent>;

export const checkpointInfo = z.object({
  id: z.string(),
  name: z.string(),
  rig: z.string(),
  version: z.number().describe("Of its event in the rig's history"),
  surface: z.string(),
  engine: z.string().nullable(),
  workspace: z.string(),
  conversation: z.string().nullable(),
  made_by: author,
  made_at: z.string(),
  bytes: z.number().describe('On disk, with what it shares with others'),
  automatic: z.boolean().describe('True for a step, which the server took by itself'),
  action_id: z.string().nullable().describe('For a step: the last action that changed the rig before it'),
  action: z.string().nullable().describe('The name of that action'),
  previous: z.string().nullable().describe('For a step: the id of the step that it follows from'),
  kept_by: author.nullable(),
  expires_at: z.string().nullable().describe('Null unless it is kept: it then goes when its rig closes'),
  starting_point: z.boolean().describe("Whether the workspace's new rigs of its kind start from it"),
});
export type CheckpointInfo = z.infer<typeof checkpointInfo>;

const named = label.nullish().describe("A checkpoint's name or id");

export const forkRequest = z.strictObject({
  count: whole(1, LIMITS.forks).nullish().describe('Default: 1'),
  checkpoint: named.describe('The name or id of a checkpoint or a step of the rig. Default: the rig as it runs'),
});
export type ForkRequest = z.input<typeof forkRequest>;

export const checkpointRequest = z.strictObject({ name: label.nullish().describe('Default: checkpoint-1, and so on') });

export const rewindRequest = z
  .strictObject({
    checkpoint: named.describe('The name or id of a checkpoint or a step. Default: the last named checkpoint'),
    undo: z.boolean().nullish().describe("True goes to the step before the rig's last change"),
  })
  .refine(({ checkpoint, undo }) => !(checkpoint && undo), {
    path: ['undo'],
    message: 'give this or a checkpoint, not both',
  });
export type RewindRequest = z.input<typeof rewindRequest>;

/** What a rewind leaves as it is, because it happened outside the rig. */
export const notUndone = z.object({
  pushes: z.array(z.object({ repository: z.string(), ref: z.string(), commit: z.string() })),
  hosts: z.array(z.string()).describe('Each as HOST:PORT'),
});
export type NotUndone = z.infer<typeof notUndone>;

export const rewound = z.object({
  text: z.string().describe('For a model'),
  not_undone: notUndone.describe('The pushes that were made, and the hosts that were reached, since the checkpoint'),
  before: z
    .object({ id: z.string(), name: z.string() })
    .nullable()
    .describe('The step that holds the rig as it was just before'),
});
export type Rewound = z.infer<typeof rewound>;

export const promoteRequest = z.strictObject({
  close_others: z.boolean().nullish().describe("True also closes the parent's other forks, and rescues their work"),
});
export type PromoteRequest = z.input<typeof promoteRequest>;

export const DEFAULT_KEEP = '7d';

export const keepRequest = z.strictObject({
  expires_in: duration.prefault(DEFAULT_KEEP).describe('From now'),
});

export const reopenRequest = z.strictObject({
  conversation: label.nullish().describe("Default: the checkpoint's"),
  slot: label.nullish().describe('Default: a fresh one'),
});
export type ReopenRequest = z.input<typeof reopenRequest>;

export const replacesMachine = (action: string | null): boolean => action === 'rewind' || action === 'promote';

/** A name means the same in any letter case. */
export function isCalled({ id, name }: { id: string; name: string }, typed: string): boolean {
  return [id, name.normalize().toLowerCase()].includes(typed.trim().normalize().toLowerCase());
}

export function describeParent({ rig, checkpoint, starting_point }: Parent): string {
  if (checkpoint === null) return `a fork of ${rig}`;
  return `from the ${starting_point ? "workspace's starting point" : 'checkpoint'} "${checkpoint}" of ${rig}`;
}

/** What to tell of the programs that forks were copied with. Their names come from the guest, and so are kept apart. */
export function copiedProgramsOf(forks: readonly { copied_programs: string[] }[]): {
  lines: string[];
  names: GuestText;
} {
  const names = [...new Set(forks.flatMap((fork) => fork.copied_programs))];
  const warning =
    'Running programs were copied. One that keeps its own random generator draws the same values in each copy, until you restart it.';
  return { lines: names.length > 0 ? [warning] : [], names: { label: 'programs', text: names.join(', ') } };
}

/** The same in one line, for a person. */
export function describeCopiedPrograms(forks: readonly { copied_programs: string[] }[]): string[] {
  const { lines, names } = copiedProgramsOf(forks);
  return lines.map((line) => `${line} The programs are: ${names.text}`);
}
