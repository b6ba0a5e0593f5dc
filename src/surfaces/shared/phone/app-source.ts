import { mkdir, rm } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { errnoOf, oneOf, RigyardError, removeTree } from '../../../plugin/index.js';
import { guestPath } from '../file-transfer.js';
import type { PhoneContext } from './action.js';
import { checkBundle, copyFromRig, copyFromWorktree, isUnder } from './app-copy.js';
import type { Handset } from './handset.js';

export function sourceFields(ending: '.apk' | '.app') {
  return {
    path: guestPath
      .trim()
      .overwrite((path) => path.replace(/(?<!\/)\/+$/, ''))
      .refine((path) => path.toLowerCase().endsWith(ending), `expected a path that ends in ${ending}`)
      .describe('In the terminal rig, or else in the project folder'),
    from: oneOf(['terminal', 'worktree']).optional(),
  };
}

interface Source {
  path: string;
  from?: 'terminal' | 'worktree';
}

/**
 * Lends `use` a private copy of an app, so that nothing can change between the checks and the install. The app comes from
 * the conversation's terminal rig or its worktree, and from nowhere else. Gives which it was.
 */
export async function withApp(
  { path, from }: Source,
  context: PhoneContext<Handset>,
  use: (copy: string) => Promise<void>,
): Promise<string> {
  const { phone, neighbour, rig, actionId } = context;
  const worktree = rig.worktree ?? neighbour?.worktree;
  const isBundle = path.toLowerCase().endsWith('.app');
  const stage = join(phone.folder, actionId);
  const copy = join(stage, isBundle ? 'install.app' : 'install.apk');
  const isHostPath = worktree && isAbsolute(path) && isUnder(path, worktree);

  const places: [name: string, fetch: () => Promise<void>][] = [];
  if (neighbour && (from ? from === 'terminal' : !isHostPath))
    places.push(['the terminal rig', () => copyFromRig(neighbour, path, copy, isBundle, actionId)]);
  if (worktree && from !== 'terminal') {
    const holder = rig.worktree === null && neighbour ? neighbour : context.rescues;
    const fetch = (): Promise<void> =>
      holder.requireFolder().then(() => copyFromWorktree(worktree, path, copy, isBundle, context));
    places.push(['the worktree', fetch]);
  }
  if (places.length === 0) {
    const lacks = { terminal: 'no terminal rig', worktree: 'no worktree', both: 'no worktree and no terminal rig' };
    throw new RigyardError('not_found', `path: this conversation has ${lacks[from ?? 'both']} to install from.`);
  }

  await mkdir(stage);
  try {
    for (const [name, fetch] of places) {
      const missing = await fetch().catch((error: unknown) => errnoOf(error) === 'not_found' || Promise.reject(error));
      if (missing) {
        await rm(copy, { force: true });
        continue;
      }
      if (isBundle) await checkBundle(copy);
      await use(copy);
      return name;
    }
    throw new RigyardError('not_found', `path: there is no such app in ${places.map(([name]) => name).join(' or ')}.`);
  } finally {
    await removeTree(stage);
  }
}
