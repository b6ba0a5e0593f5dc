import { createHash } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gitIn, gitPath, headOf } from './git.js';
import { stampOf, withScan } from './host-side.js';
import type { HostFolder } from './rig-side.js';

/** An editor saves in several steps. */
const SETTLE_MS = 50;
/** If the host has no more watches to give. */
const POLL_MS = 2000;

/** All that a sync reads, as a fingerprint, and the folders in which a change to that would show. */
function look(host: HostFolder): Promise<{ fingerprint: string; folders: Map<string, string> }> {
  return withScan(
    host,
    () => false,
    async ({ entries, repositories }) => {
      const hash = createHash('sha1');
      const folders = new Map([[host.folder, host.folder]]);
      for (const entry of entries) {
        const isFolder = entry.stats.isDirectory();
        hash.update(`${entry.name}\0${isFolder ? '' : stampOf(entry)}\0`);
        // A folder that was made anew needs a new watch.
        if (isFolder) folders.set(`${entry.source}\0${entry.stats.ino} ${entry.stats.birthtimeMs}`, entry.source);
      }
      for (const path of repositories) {
        const git = gitIn(join(host.folder, path), host.signal);
        const [head, own] = await Promise.all([headOf(git), gitPath(git, '.')]);
        hash.update(JSON.stringify([path, head]));
        for (const folder of [own, join(own, 'logs')]) folders.set(folder, folder);
      }
      return { fingerprint: hash.digest('hex'), folders };
    },
  );
}

/**
 * Yields at once, and again whenever a sync would have something to do. It watches only the folders that a sync reads:
 * a recursive watch would take in each file of `node_modules`.
 */
export async function* changesIn(host: HostFolder): AsyncGenerator<void> {
  const { signal } = host;
  const watchers = new Map<string, FSWatcher>();
  const events = new EventEmitter();
  let last = '';
  let isStale = false;
  const note = (): void => {
    isStale = true;
    events.emit('change');
  };
  try {
    for (;;) {
      isStale = false;
      const { fingerprint, folders } = await look(host);
      let isBlind = false;
      for (const [key, watcher] of watchers) if (!folders.has(key) && watchers.delete(key)) watcher.close();
      for (const [key, folder] of [...folders].filter(([each]) => !watchers.has(each))) {
        try {
          watchers.set(key, watch(folder, note).on('error', note));
          // It may have changed between the look and the watch.
          isStale = true;
        } catch (error) {
          isBlind ||= (error as NodeJS.ErrnoException).code !== 'ENOENT';
        }
      }
      if (fingerprint !== last) yield;
      last = fingerprint;
      if (!isStale) await (isBlind ? sleep(POLL_MS, undefined, { signal }) : once(events, 'change', { signal }));
      await sleep(SETTLE_MS, undefined, { signal });
    }
  } finally {
    for (const watcher of watchers.values()) watcher.close();
  }
}
