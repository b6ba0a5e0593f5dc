import { z } from 'zod';
import { askInfo } from './asks.js';
import { parent } from './checkpoints.js';
import { hibernationInfo } from './lasting.js';
import { forward } from './ports.js';
import { author } from './principal.js';
import { rescueOutcome } from './rescues.js';

export const rigStateName = z.enum([
  'booting',
  'ready',
  'parked',
  'hibernating',
  'hibernated',
  'closing',
  'closed',
  'failed',
]);
export type RigStateName = z.infer<typeof rigStateName>;

export const closeReason = z.enum(['requested', 'idle', 'lifetime', 'evicted', 'shutdown', 'crashed']);
export type CloseReason = z.infer<typeof closeReason>;

/** What stands between a guest and the host. */
export const enclosure = z.enum(['vm', 'shared_kernel', 'none']);
export type Enclosure = z.infer<typeof enclosure>;

/** Said wherever a rig is shown, unless it is a virtual machine. */
export const ENCLOSURE_WARNINGS: Partial<Record<Enclosure, string>> = {
  shared_kernel: "shares the host's kernel",
  none: 'not enclosed: it runs on the host',
};

/** Whether its commands are the host's own. A phone is not enclosed either, but has no such shell, and its backend has its surface's name. */
export const isHostShell = (rig: Pick<RigInfo, 'backend' | 'surface' | 'enclosure'>): boolean =>
  rig.enclosure === 'none' && rig.backend !== rig.surface;

export const PHONES = ['android', 'ios'] as const;

export const isPhone = ({ surface }: { surface: string }): boolean => PHONES.some((name) => name === surface);

export const deviceChoice = z.object({
  name: z.string().nullable(),
  /** Null leaves it to the settings. */
  own_instance: z.boolean().nullable(),
  physical: z.boolean(),
});

export const DEFAULT_SLOT = 'default';

export const failure = z.object({ reason: z.string(), console_tail: z.string() });

export const rigInfo = z.object({
  id: z.string(),
  version: z.number(),
  surface: z.string(),
  state: rigStateName,
  stage: z.string().nullable().describe('What a booting rig is waiting for'),
  backend: z.string(),
  host: z.string().nullable().describe('The name of the server that runs it'),
  enclosure,
  network: z.enum(['gate', 'host']).describe('With `host` it reaches whatever the host does, and has no egress rules'),
  device: z.string().nullable().describe('The phone that it has'),
  keeps_state: z.boolean().describe('Whether it has a phone that outlasts it, with all that was done on it'),
  park: z.enum(['freezes', 'pauses_view']).describe('What parking does. With `pauses_view` its programs run on'),
  accelerator: z.string().nullable().describe('kvm, hvf, or tcg for emulation; null without a virtual machine'),
  image: z.string().nullable().describe("The id of Rigyard's own, or the name and digest of a custom one"),
  workspace: z.string(),
  conversation: z.string().nullable(),
  slot: z.string(),
  engine: z.string().nullable(),
  parent: parent.nullable(),
  can_fork: z.boolean().describe('Whether it can be forked, checkpointed and rewound'),
  checkpoints: z.array(z.object({ id: z.string(), name: z.string() })).describe('Those that it can be rewound to'),
  takes_steps: z.boolean().describe('Whether the server takes a checkpoint by itself after each change'),
  steps: z.number().describe('How many of those it has. `GET /v1/checkpoints?automatic=true` lists them'),
  last_step: z.string().nullable().describe('The id of the step that its present state follows from'),
  undo_step: z.string().nullable().describe('The id of the step that an undo would go to'),
  lasting: z.boolean().describe('Whether it hibernates where a throwaway rig would close'),
  hibernation: hibernationInfo.nullable().describe('Set while it is hibernated'),
  memory_bytes: z.number(),
  cpus: z.number().nullable().describe("Null for the surface's own number"),
  labels: z.record(z.string(), z.string()),
  user: z.string().describe('The account that runs its commands, unless one names another'),
  env_names: z.array(z.string()).describe('The variables that it was opened with'),
  worktree: z.string().nullable(),
  local_worktree: z.string().nullable().describe("A folder on its opener's own host, which the opener uploads"),
  include: z
    .array(z.string())
    .describe('Paths of the worktree that are copied even if they look secret or are ignored'),
  repository: z.string().nullable(),
  allow: z.array(z.string()).describe('Its own egress rules'),
  asks: z.array(askInfo).describe('Those that wait for an answer'),
  forwards: z.array(forward),
  notes: z.array(z.string()).describe('What to know about how it was set up, such as files left out of the worktree'),
  copied_programs: z
    .array(z.string())
    .describe(
      'For a fork, the programs that were running when it was copied. A random generator that one of them seeded itself repeats in each copy. The guest chose these names',
    ),
  controller: author.pick({ name: true, kind: true }).nullable(),
  running_actions: z.array(
    z.object({ action_id: z.string(), action: z.string(), by: author, progress: z.string().optional() }),
  ),
  opened_by: author,
  agent: z.string().nullable().describe('The coding agent that runs inside it'),
  private: z.boolean().describe('Whether it is hidden from the other members of its workspace'),
  opened_at: z.string(),
  last_used_at: z.string(),
  parks_at: z.string().nullable(),
  hibernates_at: z.string().nullable().describe('When a lasting rig hibernates if nothing more happens'),
  closes_at: z.string().nullable().describe('When it closes if nothing more happens'),
  expires_at: z.string().describe('The end of its lifetime'),
  close_reason: closeReason.nullable(),
  failure: failure.nullable(),
  rescued: z.boolean().describe('Whether it ended with work that was saved'),
  rescue: rescueOutcome.nullable().describe('That work'),
  rescue_failure: z.string().nullable().describe('Why its close could not save its latest work'),
  recording: z.enum(['on', 'paused', 'off']),
  watch_url: z.string().describe('Its page in the console. It carries no credential'),
});
export type RigInfo = z.infer<typeof rigInfo>;

/** What the events say of a rig. Its address depends on who asks. */
export type RigStatus = Omit<RigInfo, 'watch_url'>;

export function isOver(state: RigStateName): boolean {
  return state === 'closed' || state === 'failed';
}

const WHY: Record<CloseReason, string> = {
  requested: 'it was closed on request',
  idle: 'it was closed after standing idle',
  lifetime: 'it was closed at the end of its lifetime',
  evicted: 'it was evicted and closed to make room for another rig',
  shutdown: 'it was closed by the shutdown of the server',
  crashed: 'it crashed',
};

/** Why a rig is gone, as a sentence. */
export function whyGone(rig: Pick<RigInfo, 'id' | 'close_reason' | 'failure'>): string {
  if (rig.failure) return `Rig ${rig.id} failed: ${rig.failure.reason}`;
  return `Rig ${rig.id} is gone: ${WHY[rig.close_reason ?? 'requested']}.`;
}
