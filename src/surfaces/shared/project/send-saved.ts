import { z } from 'zod';
import type { ActionResult } from '../../../plugin/index.js';
import type { SavedFile } from '../../../plugin/project.js';
import { asJson, jsonFrom, newBatch, pathList, type RigSide } from './rig-side.js';
import { countsOf, type Synced } from './sync.js';

const taken = z.object({ changed: pathList, left: pathList });

/** Syncs only these paths, in one step. Undefined if the rig has changed one of them too, which a whole sync rules on. */
export async function sendSaved(rig: RigSide, saved: SavedFile[]): Promise<ActionResult<Synced> | undefined> {
  const { changed, left } = await jsonFrom(rig, 'take_saved', taken, asJson(saved), newBatch());
  if (left.length > 0) return undefined;
  const done = saved.filter(({ path, state }) => state !== 'folder' && changed.includes(path));
  const fields = {
    copied: done.flatMap(({ path, state }) => (state === null ? [] : [path])),
    removed: done.flatMap(({ path, state }) => (state === null ? [path] : [])),
    conflicts: [],
  };
  return { summary: countsOf(fields), fields };
}
