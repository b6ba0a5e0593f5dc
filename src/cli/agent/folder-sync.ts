import type { Rig } from '../../client/rig.js';
import { type SyncResult, watchSync } from '../../client/watch-sync.js';
import { messageOf } from '../../protocol/errors.js';
import { printable, remark } from '../output.js';
import { withProgress } from '../progress.js';
import { localWorktree } from '../session.js';

const SHOWN_FILES = 10;

function remarkOn(rig: Rig, conflicts: readonly string[]): void {
  if (conflicts.length === 0) return;
  const more = conflicts.length > SHOWN_FILES ? `, and ${conflicts.length - SHOWN_FILES} more` : '';
  remark(
    `Changed both here and in the rig, which keeps its own version: ${printable(conflicts.slice(0, SHOWN_FILES).join(', '))}${more}. ` +
      `To give it yours, run: rigyard sync ${rig.id} --overwrite`,
  );
}

/** Copies what has changed in the folder since the rig last saw it. */
export async function syncFolder(rig: Rig, folder: string, signal: AbortSignal): Promise<void> {
  const isServers = (await rig.info()).worktree !== null;
  const { conflicts } = await withProgress<SyncResult>('syncing', async () =>
    isServers ? rig.act({ action: 'sync' }, { signal }) : (await localWorktree(folder)).sync(rig, false, signal),
  );
  remarkOn(rig, conflicts);
}

/** Syncs files as they are saved. The agent has the screen meanwhile, so what went wrong is said only at the end. */
export async function followFolder(rig: Rig, folder: string, signal: AbortSignal): Promise<AsyncDisposable> {
  const conflicts = new Set<string>();
  let fault: unknown;
  const watch = watchSync(rig, await localWorktree(folder), {
    signal,
    onError: (error) => (fault = error),
    onSync(result) {
      fault = undefined;
      for (const path of [...result.copied, ...result.removed]) conflicts.delete(path);
      for (const path of result.conflicts) conflicts.add(path);
    },
  });
  watch.ended.catch((error: unknown) => (fault = error));
  return {
    async [Symbol.asyncDispose]() {
      await watch.stop();
      if (fault) remark(`Your latest edits may not have reached the rig. ${messageOf(fault)}`);
      remarkOn(rig, [...conflicts]);
    },
  };
}
