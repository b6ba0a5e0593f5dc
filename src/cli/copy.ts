import { Files } from '../client/files.js';
import type { Rig } from '../client/rig.js';
import { remark } from './output.js';
import { printCounted, Progress } from './progress.js';

/** `from` is `-` for stdin. */
export async function copyIn(rig: Rig, from: string, to: string): Promise<void> {
  if (from === '-' && process.stdin.isTTY) return rig.upload(to, process.stdin);
  using progress = new Progress(`copying to ${to}`);
  if (from === '-') await rig.upload(to, progress.count<Buffer>(process.stdin));
  else await new Files(rig).copyIn(from, to, { onProgress: progress.bytes });
}

/** `to` is `-` for stdout. */
export async function copyOut(rig: Rig, from: string, to: string, signal?: AbortSignal): Promise<void> {
  if (to === '-') return printCounted(`copying ${from}`, await rig.download(from, { signal }));
  using progress = new Progress(`copying ${from}`);
  for (const { path, message, failed } of await new Files(rig).copyOut(from, to, {
    signal,
    onProgress: progress.bytes,
  })) {
    if (failed) process.exitCode ||= 1;
    remark(`${path} was not copied as it is: ${message}`);
  }
}
