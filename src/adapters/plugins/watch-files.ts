import { unlessAborted } from '../../protocol/abort.js';

const CHANGES = { add: 'added', change: 'changed', unlink: 'removed' } as const;
/** A file is reported once it has held still for this long, so that the last of several quick writes is not lost. */
const SETTLED = { stabilityThreshold: 100, pollInterval: 25 };

/** Reports one change at a time. Resolves once all that is there has been reported. */
export async function watchFiles(
  path: string,
  report: (change: (typeof CHANGES)[keyof typeof CHANGES], file: string) => unknown,
  fault: (error: unknown) => void,
  owner: AbortSignal,
): Promise<void> {
  const { watch } = await import('chokidar');
  if (owner.aborted) return;
  const watcher = watch(path, { awaitWriteFinish: SETTLED }).on('error', fault);
  owner.addEventListener('abort', () => void watcher.close().catch(fault));
  let reporting: Promise<unknown> = Promise.resolve();
  for (const event of ['add', 'change', 'unlink'] as const)
    watcher.on(event, (file) => {
      reporting = reporting.then(() => owner.aborted || report(CHANGES[event], file));
    });
  // A watch that has ended has nothing more to report.
  await unlessAborted(new Promise<void>((resolve) => watcher.once('ready', resolve)), owner).catch(() => {});
  await reporting;
}
