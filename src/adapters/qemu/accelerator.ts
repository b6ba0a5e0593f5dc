import { cpus, release } from 'node:os';
import { join } from 'node:path';
import { type Availability, BootFailure, type ReportStage } from '../../actors/host/machine.js';
import { RigyardError } from '../../protocol/errors.js';
import { type BuildCache, digest } from '../images/build-cache.js';
import { runTask, type Task } from '../machines/task.js';
import { bootTimeoutFor, trialTimeout } from '../machines/time-limits.js';
import type { Shape } from './command-line.js';
import { HOST_ACCELERATOR, type Obstacle } from './host-accelerator.js';
import type { Accelerator, Qemu } from './host-qemu.js';
import { readVerdict, stillHolds, type Verdict, verdictOf, writeVerdict } from './trial-verdict.js';

export const TRIAL_PREFIX = 'trial-';
const TRIAL_MEMORY_BYTES = 512 * 1024 ** 2;

/** How a backend comes by its accelerator. */
export interface AcceleratorSource {
  cache: BuildCache;
  qemu: Qemu;
  chosen: Accelerator | 'auto';
  /** What keeps the backend from the host's accelerator. */
  obstacle: Obstacle | undefined;
  /** Whatever else a trial's outcome depends on. */
  setting: string;
}

/** Does with a machine all that the backend needs of an accelerator, and ends it, or fails with a `BootFailure`. */
type Trial = (shape: Shape, withinMs: number, folder: string) => Task;

function prefixOf({ qemu, setting }: AcceleratorSource, disk?: string): string {
  return `${TRIAL_PREFIX}${digest(HOST_ACCELERATOR, qemu, setting, disk, cpus()[0]?.model, release())}-`;
}

function obstacleIn({ failures, cause, certain }: Verdict): Obstacle | undefined {
  if (failures === 0) return undefined;
  const remedy =
    HOST_ACCELERATOR === 'hvf'
      ? 'Run `brew upgrade qemu`, since some versions, such as 11.0.0, cannot restore a guest.'
      : 'If the host is itself a virtual machine, it needs full nested virtualisation. End any other hypervisor, such as VirtualBox.';
  const retry = certain ? '' : 'The host may only have been busy, so the trial will be repeated. ';
  return {
    cause: `${HOST_ACCELERATOR.toUpperCase()} failed its trial (${cause.replace(/\.$/, '')}).`,
    fix: `${retry}${remedy} To repeat the trial now, run \`rigyard setup --update\`, which also rebuilds the images.`,
  };
}

const warningOf = ({ cause, fix }: Obstacle): string =>
  `Virtual machines are emulated, which is ten to fifty times slower. ${cause} ${fix}`;

async function latestVerdict(source: AcceleratorSource): Promise<Verdict | undefined> {
  const names = (await source.cache.names()).filter((name) => name.startsWith(prefixOf(source)));
  const verdicts = await Promise.all(names.map((name) => readVerdict(join(source.cache.root, name))));
  return verdicts.sort((one, other) => (other?.at ?? 0) - (one?.at ?? 0))[0];
}

/** What a backend's guests would run on, as far as is known without a new trial. */
export async function checkAccelerator(source: AcceleratorSource): Promise<Availability> {
  const { chosen, obstacle } = source;
  if (chosen === HOST_ACCELERATOR && obstacle) return { available: false, detail: obstacle.cause, fix: obstacle.fix };
  if (chosen === 'tcg') return { available: true, detail: chosen };
  if (chosen !== 'auto' && chosen !== HOST_ACCELERATOR) {
    const fix = `Set the accelerator to "auto" or "${HOST_ACCELERATOR}" in the settings.`;
    return { available: false, detail: `This system has no ${chosen.toUpperCase()}.`, fix };
  }
  const verdict = obstacle ? undefined : await latestVerdict(source);
  const found = obstacle ?? (verdict && obstacleIn(verdict));
  // Whoever names the accelerator may know better than the trial, which is then not repeated.
  if (chosen !== 'auto') {
    const warning = found && `The settings ask for ${chosen}, so rigs may fail to boot. ${found.cause} ${found.fix}`;
    return { available: true, detail: verdict ? chosen : `${chosen} without a trial`, ...(warning && { warning }) };
  }
  if (found) return { available: true, detail: 'emulation', warning: warningOf(found) };
  return { available: true, detail: verdict ? HOST_ACCELERATOR : `${HOST_ACCELERATOR} if its trial works` };
}

function asBootFailure(error: unknown): BootFailure {
  if (!(error instanceof BootFailure)) throw error;
  return error;
}

async function verdictFor(
  source: AcceleratorSource,
  shape: Shape,
  trial: Trial,
  report: ReportStage,
): Promise<Verdict | undefined> {
  const { cache } = source;
  const { root, kit } = shape.parts;
  // A disk that boots by itself takes longer, and its failure says nothing of other images.
  const name = prefixOf(source, root.boots && root.id) + digest(kit.id);
  const withinMs = root.boots ? bootTimeoutFor(HOST_ACCELERATOR) : trialTimeout();
  const known = (): Promise<Verdict | undefined> => readVerdict(join(cache.root, name));
  const find = (): Promise<string | undefined> =>
    known().then((verdict) => (verdict && stillHolds(verdict, Date.now()) ? name : undefined));
  const build = async (folder: string, say: ReportStage): Promise<string> => {
    say(`trying ${HOST_ACCELERATOR}`);
    const tried = { ...shape, accelerator: HOST_ACCELERATOR, memoryBytes: TRIAL_MEMORY_BYTES, cpus: 1 };
    const failure = await runTask(trial(tried, withinMs, folder)).then(() => undefined, asBootFailure);
    await writeVerdict(folder, verdictOf(failure, await known(), Date.now()));
    await cache.remove(name);
    return name;
  };
  return readVerdict(await cache.obtain({ key: name, find, build }, report));
}

/** Gives the warning the first time that it applies. From then on, `doctor` and the console have it. */
async function onlyOnce(cache: BuildCache, warning: string): Promise<string[]> {
  const notes: string[] = [];
  const tell = async (): Promise<void> => void notes.push(warning);
  // A cache that is read-only, or another user's, can still be used.
  await cache.ensure(`${TRIAL_PREFIX}told-${digest(warning)}`, () => {}, tell).catch(() => {});
  return notes;
}

/** `/dev/kvm` can open and still not run a guest, so a bounded trial decides. `notes` say why guests are emulated. */
export async function chooseAccelerator(
  source: AcceleratorSource,
  shape: Shape,
  trial: Trial,
  report: ReportStage,
): Promise<{ accelerator: Accelerator; notes: string[] }> {
  const { chosen, obstacle } = source;
  if (chosen === HOST_ACCELERATOR && obstacle)
    throw new RigyardError('unavailable', `${obstacle.cause} ${obstacle.fix}`);
  if (chosen !== 'auto') return { accelerator: chosen, notes: [] };
  const verdict = obstacle ? undefined : await verdictFor(source, shape, trial, report);
  const found = obstacle ?? (verdict && obstacleIn(verdict));
  if (!found) return { accelerator: HOST_ACCELERATOR, notes: [] };
  return { accelerator: 'tcg', notes: await onlyOnce(source.cache, warningOf(found)) };
}
