import { type ErrorCode, RigyardError } from '../protocol/errors.js';
import type { Abortable } from './endpoint.js';
import { only } from './options.js';
import type { Rig } from './rig.js';

const RETRY_MS = 2000;
/** Each sync is an event too, so the rig's events are read no oftener than this. */
const FOLLOW_MS = 500;
/** What may pass, such as a person who has control. */
const PASSING: ErrorCode[] = [
  'control_held',
  'unavailable',
  'reloading',
  'action_failed',
  'busy',
  'guest_unresponsive',
];

export interface SyncResult {
  text: string;
  copied: string[];
  removed: string[];
  /** Changed on both sides, and so left as they are in the rig. */
  conflicts: string[];
  /** The rig's folder that has what `overwrite` replaced. */
  kept_in?: string;
}

/** Sends only the files that were saved. Gives undefined if a whole sync has to follow. */
type SendSaved = () => Promise<SyncResult | undefined>;

/** A folder of this host, as `localFolder` of `rigyard/local` gives it. */
export interface SyncedFolder {
  readonly folder: string;
  sync(rig: Rig, overwrite: boolean, signal: AbortSignal): Promise<SyncResult>;
  /** Calls `onChange` at once, and after each change. It gives no `send` where only a whole sync will do. */
  watch(rig: Rig, signal: AbortSignal, onChange: (send?: SendSaved) => Promise<void>): Promise<never>;
}

export interface WatchOptions extends Abortable {
  /** If both sides have changed a file, take the host's version, and keep a copy of the rig's. */
  overwrite?: boolean;
  /** After each sync, except that of a save which changed nothing. The next waits for what this gives. */
  onSync?(result: SyncResult): unknown;
  /** For an error that may pass, once while it repeats. The sync is tried again. */
  onError?(error: RigyardError): unknown;
}

export interface SyncWatch extends AsyncDisposable {
  /** Resolves once it is stopped. Rejects if it cannot go on, as when the rig is gone. */
  ended: Promise<void>;
  /** Cancels a sync that is under way, and resolves once nothing is watched. It never rejects. */
  stop(): Promise<void>;
}

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    const timer = setTimeout(() => resolve(signal.removeEventListener('abort', abort)), ms);
    signal.addEventListener('abort', abort);
  });
}

/** Throws once the rig is gone. */
async function followRig(rig: Rig, signal: AbortSignal, onRewound: () => Promise<void>): Promise<void> {
  for (let info = await rig.info(); info.close_reason === null; await pause(FOLLOW_MS, signal)) {
    let isRewound = false;
    try {
      const changed = await rig.changed(info.version, { signal });
      for await (const { type } of rig.history(info.version)) isRewound ||= type === 'RigRewound';
      info = changed;
    } catch (error) {
      if (!(error instanceof RigyardError && PASSING.includes(error.code))) throw error;
      await pause(RETRY_MS, signal);
    }
    if (isRewound) await onRewound();
  }
  // Its refusal says why it is gone, and what became of its work.
  await rig.act({ action: 'sync' });
}

/** Syncs the folder that a rig was opened on, and then each file as it is saved, until it is stopped. */
export function watchSync(rig: Rig, local: SyncedFolder, options: WatchOptions = {}): SyncWatch {
  const { overwrite = false } = only(options, 'overwrite', 'signal', 'onSync', 'onError');
  const stopping = new AbortController();
  const failing = new AbortController();
  const stopped = AbortSignal.any([stopping.signal, ...(options.signal ? [options.signal] : [])]);
  const signal = AbortSignal.any([stopped, failing.signal]);

  async function syncWhole(): Promise<SyncResult> {
    const isServers = (await rig.info()).worktree === local.folder;
    return isServers ? rig.act({ action: 'sync', overwrite }, { signal }) : local.sync(rig, overwrite, signal);
  }

  async function syncUntilDone(send?: SendSaved): Promise<void> {
    let result: SyncResult | undefined;
    for (let told: string | undefined; !result; ) {
      try {
        // After a wait, the files that it holds may be out of date.
        result = (told === undefined ? await send?.() : undefined) ?? (await syncWhole());
      } catch (error) {
        if (signal.aborted || !(error instanceof RigyardError && PASSING.includes(error.code))) throw error;
        if (error.message !== told) await options.onError?.(error);
        told = error.message;
        await pause(RETRY_MS, signal);
      }
    }
    const { copied, removed, conflicts } = result;
    if (!send || copied.length + removed.length + conflicts.length > 0) await options.onSync?.(result);
  }

  let turn = Promise.resolve();
  const sync = (send?: SendSaved): Promise<void> => (turn = turn.then(() => syncUntilDone(send)));

  async function run(): Promise<void> {
    const info = await rig.info();
    const own = info.worktree ?? info.local_worktree;
    // A sync from another folder would take each file of the rig's own for one that the host has removed.
    if (own !== null && own !== local.folder)
      throw new RigyardError('invalid', `This rig is a copy of ${own}, and syncs from no other folder.`);
    const parts = [local.watch(rig, signal, sync), followRig(rig, signal, sync)];
    await Promise.all(parts.map((part) => part.catch((error: unknown) => failing.abort(error))));
    if (!stopped.aborted) throw failing.signal.reason;
  }

  const ended = run();
  const settled = ended.catch(() => {});
  const stop = (): Promise<void> => {
    stopping.abort();
    return settled;
  };
  return { ended, stop, [Symbol.asyncDispose]: stop };
}
