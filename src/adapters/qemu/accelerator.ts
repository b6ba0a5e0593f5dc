import { readFile, writeFile } from 'node:fs/promises';
import { cpus, release } from 'node:os';
import { join } from 'node:path';
import { BootFailure, type ReportStage } from '../../actors/host/machine.js';
import { type BuildCache, digest } from '../images/build-cache.js';
import { runTask, type Task } from '../machines/task.js';
import type { Accelerator, Shape } from './command-line.js';

export const TRIAL_PREFIX = 'trial-';
const TRIAL_MEMORY_BYTES = 512 * 1024 ** 2;

interface Trial {
  /** With the accelerator to try. */
  shape: Shape;
  /** Whatever else the outcome depends on. */
  setting: unknown;
  /** Boots a machine and ends it, or fails with a `BootFailure`. */
  boot(shape: Shape, folder: string): Task;
}

export function describeSpeed(chosen: Accelerator | 'auto', offered: Accelerator | undefined): string {
  if (chosen !== 'auto') return chosen;
  return offered ? `${offered} if a trial boot works, else emulation` : 'emulation (no access to /dev/kvm)';
}

function describeFault(error: unknown): string {
  if (!(error instanceof BootFailure)) throw error;
  return `${error.message}\n${error.consoleTail}`;
}

/** `/dev/kvm` can open and still not run a guest, so a bounded boot decides, once. */
export async function tryAccelerator(cache: BuildCache, trial: Trial, report: ReportStage): Promise<Accelerator> {
  const { accelerator, qemu, parts } = trial.shape;
  const key = digest(accelerator, qemu, parts.kit.id, trial.setting, cpus()[0]?.model, release());
  const verdict = await cache.ensure(TRIAL_PREFIX + key, report, async (folder, say) => {
    say(`trying ${accelerator}`);
    const fault = await runTask(trial.boot({ ...trial.shape, memoryBytes: TRIAL_MEMORY_BYTES, cpus: 1 }, folder)).then(
      () => '',
      describeFault,
    );
    await writeFile(join(folder, 'fault'), fault);
  });
  return (await readFile(join(verdict, 'fault'), 'utf8')) === '' ? accelerator : 'tcg';
}
