import { z } from 'zod';
import {
  type ActionContext,
  type ActionResult,
  defineAction,
  type SetUpContext,
  type RescueContext,
  RigyardError,
} from '../../../plugin/index.js';
import { PROJECT_STEPS } from '../../../plugin/project.js';
import { type Carried, carryBack, sendChanges, type WorkSources } from './carry-back.js';
import { copyWorktree } from './copy-worktree.js';
import { asJson, batchName, overLink, type RigSide, type Sink } from './rig-side.js';
import { syncWorktree } from './sync.js';

const ELSEWHERE =
  'This rig has no worktree on the server. For a folder elsewhere, run `rigyard sync` or `rigyard carry-back` there.';

const rescue = z.string().trim().toLowerCase().max(100).optional();

function rigSideOf({ guest, signal, rescues, underLock }: ActionContext): RigSide {
  const link = overLink(guest, signal);
  return async (step, input, options) =>
    step === 'keep'
      ? options?.output?.(Buffer.from(await rescues.keep('overwritten', signal)))
      : link(step, underLock(input), options);
}

function sourcesOf(id: string | undefined, context: ActionContext | RescueContext): WorkSources {
  const { rig, rescues, signal } = context;
  return { rigId: rig.id, rig: 'guest' in context ? rigSideOf(context) : undefined, rescues, rescue: id, signal };
}

const streamOf = ({ io, signal }: RescueContext): Sink | undefined =>
  io && ((bytes) => io.output('stdout', bytes, signal));

async function carry(id: string | undefined, apply: boolean, context: RescueContext): Promise<ActionResult<Carried>> {
  const { rig, signal, rescues } = context;
  if (rig.isUploaded) throw new RigyardError('invalid', ELSEWHERE);
  await (apply ? rescues.requireMayApply() : rescues.requireFolder());
  const host =
    rig.worktree === null
      ? undefined
      : { folder: rig.worktree, privateFolders: rig.privateFolders, include: rig.include, signal };
  return carryBack({ ...sourcesOf(id, context), host, apply, output: streamOf(context) });
}

const sync = defineAction({
  description: "Copy the host's later edits in. What you built stays; a file changed on both sides is reported.",
  mutates: true,
  usesHostFolder: true,
  input: z.object({ overwrite: z.boolean().default(false).describe("Take the host's version of such a file") }),
  record: (input) => input,
  async run({ overwrite }, context) {
    const { id: rigId, worktree, privateFolders, include } = context.rig;
    if (worktree === null) throw new RigyardError('invalid', ELSEWHERE);
    const pairing = {
      folder: worktree,
      rig: rigSideOf(context),
      rigId,
      privateFolders,
      include,
      signal: context.signal,
    };
    return syncWorktree(pairing, overwrite && 'kept');
  },
});

/** An action that does the same on a closed rig's rescue. */
function onWork<Fields extends object>(
  declared: {
    description: string;
    mutates: boolean;
    streamOnly?: boolean;
    forPeople?: boolean;
    usesHostFolder?: boolean;
  },
  run: (id: string | undefined, context: RescueContext) => Promise<ActionResult<Fields>>,
) {
  const perform = (input: { rescue?: string }, context: RescueContext): Promise<ActionResult<Fields>> =>
    run(input.rescue, context);
  return defineAction({
    ...declared,
    input: z.object({ rescue }),
    record: (input) => input,
    run: perform,
    runOnRescue: perform,
  });
}

const carry_back = onWork(
  {
    description: 'Hand your work, or a rescue, to the host, as refs and a diff. Its files do not change.',
    mutates: true,
    usesHostFolder: true,
  },
  (id, context) => carry(id, false, context),
);

const apply_work = onWork(
  { description: "Carry the work back, and merge it into the host's working files.", mutates: true, forPeople: true },
  (id, context) => carry(id, true, context),
);

const diff = onWork(
  {
    description: 'Stream all that the rig has changed in its project, committed or not, as a diff.',
    mutates: false,
    streamOnly: true,
  },
  async (id, context) => {
    await sendChanges(sourcesOf(id, context), streamOf(context) ?? (() => {}));
    return { summary: 'The diff was sent.', fields: {} };
  },
);

const worktree_step = defineAction({
  description: "The rig's side of a copy, a sync or a carry-back, for a client that has the folder.",
  mutates: true,
  streamOnly: true,
  streamsArchive: true,
  input: z.object({ step: z.enum([...PROJECT_STEPS, 'keep']), batch: batchName.optional() }),
  record: ({ step }) => ({ step }),
  async run({ step, batch }, context) {
    await rigSideOf(context)(step, context.io?.input ?? [], { output: streamOf(context), batch });
    return { summary: 'Done.', fields: {} };
  },
});

export const worktreeActions = { sync, carry_back, apply_work, diff, worktree_step };

/** For a surface that is given no project, but has a folder in which work is done. */
export const workActions = { carry_back: { ...carry_back, forPeople: true }, diff, worktree_step };

/** Fills a fresh rig from its folder or its repository. */
export async function setUp(context: SetUpContext): Promise<string[]> {
  const { worktree, repository, heldProject, privateFolders, include, guest, signal, report } = context;
  const rig = overLink(guest, signal);
  if (heldProject === 'same' && worktree !== null) {
    report('copying what has changed in the worktree');
    const { summary } = await syncWorktree({ folder: worktree, rig, privateFolders, include, signal }, 'unkept');
    return [`The project is the starting point's, with the host's later edits. ${summary}`];
  }
  if (heldProject) await rig('clear', []);
  if (repository) {
    report('cloning the repository');
    await rig('clone', asJson([repository.url, ...(repository.ref === null ? [] : [repository.ref])]));
  }
  if (worktree === null) return [];
  report('copying the worktree');
  return copyWorktree({ folder: worktree, rig, privateFolders, include, signal });
}
