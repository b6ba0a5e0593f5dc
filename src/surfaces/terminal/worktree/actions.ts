import { z } from 'zod';
import { WORKTREE_STEPS } from '../../../plugin/guest-side.js';
import { type ActionContext, defineAction, type FurnishContext, RigyardError } from '../../../plugin/index.js';
import { carryBack, carryFiles } from './carry-back.js';
import { copyWorktree } from './copy-worktree.js';
import { isRepository } from './host-side.js';
import { asJson, overLink, type Pairing, readBase, type Sink } from './rig-side.js';
import { syncWorktree } from './sync.js';

function pairingOf({ rig: { worktree, privateFolders }, guest, signal }: ActionContext): Pairing {
  if (worktree !== null) return { folder: worktree, rig: overLink(guest, signal), privateFolders, signal };
  throw new RigyardError(
    'invalid',
    'This rig has no worktree on the server. For a folder elsewhere, run `rigyard sync` or `rigyard carry-back` there.',
  );
}

const sync = defineAction({
  description: "Copy the host's later edits in. What you built stays; a file changed on both sides is reported.",
  mutates: true,
  input: z.object({ overwrite: z.boolean().default(false).describe("Take the host's version of such a file") }),
  record: (input) => input,
  run: async ({ overwrite }, context) => syncWorktree(pairingOf(context), overwrite),
});

const carry_back = defineAction({
  description:
    "Hand your commits and uncommitted work to the host, as refs and a diff. The host's own files do not change.",
  mutates: true,
  input: z.object({}),
  record: () => ({}),
  async run(_input, context) {
    const { io, signal, rig } = context;
    return carryBack(pairingOf(context), rig.id, io && ((bytes) => io.output('stdout', bytes, signal)));
  },
});

const diff = defineAction({
  description: 'Stream all that the rig has changed in its project, committed or not, as a diff.',
  mutates: false,
  streamOnly: true,
  input: z.object({}),
  record: () => ({}),
  async run(_input, context) {
    const { guest, signal, io, rig } = context;
    const sink: Sink = (bytes) => io?.output('stdout', bytes, signal);
    const inRig = overLink(guest, signal);
    if (rig.worktree !== null && !(await isRepository(pairingOf(context)))) await carryFiles(pairingOf(context), sink);
    else await inRig('diff_work', [Buffer.from(`${(await readBase(inRig))?.head ?? ''}\n`)], sink);
    return { summary: 'The diff was sent.', fields: {} };
  },
});

const worktree_step = defineAction({
  description: "The rig's side of a copy, a sync or a carry-back, for a client that has the folder.",
  mutates: true,
  streamOnly: true,
  input: z.object({ step: z.enum(WORKTREE_STEPS) }),
  record: (input) => input,
  async run({ step }, { guest, signal, io }) {
    await overLink(guest, signal)(step, io?.input ?? [], (bytes) => io?.output('stdout', bytes, signal));
    return { summary: 'Done.', fields: {} };
  },
});

export const worktreeActions = { sync, carry_back, diff, worktree_step };

/** Fills a fresh rig from its folder or its repository. */
export async function furnish(context: FurnishContext): Promise<string[]> {
  const { worktree, repository, heldProject, privateFolders, guest, signal, report } = context;
  const rig = overLink(guest, signal);
  if (heldProject === 'same' && worktree !== null) {
    report('copying what has changed in the worktree');
    const { summary } = await syncWorktree({ folder: worktree, rig, privateFolders, signal }, true);
    return [`The project is the starting point's, with the host's later edits. ${summary}`];
  }
  if (heldProject) await rig('clear', []);
  if (repository) {
    report('cloning the repository');
    await rig('clone', asJson([repository.url, ...(repository.ref === null ? [] : [repository.ref])]));
  }
  if (worktree === null) return [];
  report('copying the worktree');
  return copyWorktree({ folder: worktree, rig, privateFolders, signal });
}
