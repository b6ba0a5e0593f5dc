import { z } from 'zod';
import type { RigEventData } from '../../events/streams.js';
import { type Guest, guestError } from '../../plugin/guest.js';
import { type ConfiguredSurface, imageOf, type ImageRecipe } from '../../plugin/surface.js';
import { unlessAborted } from '../../protocol/abort.js';
import { asRigyardError, invalid, RigyardError } from '../../protocol/errors.js';
import { BOOTED_FROM_DISK, describeFailedConnections } from '../actions/notices.js';
import type { Pool } from '../capacity/pool.js';
import type { RigNetwork } from '../egress/network.js';
import {
  type Backend,
  BootFailure,
  type BootImage,
  type DeviceBackend,
  type Machine,
  type ReportStage,
  type Restoring,
} from '../host/machine.js';
import type { OpeningEnv } from './opening-env.js';
import type { Rig } from './rig.js';

/** A starting point's project may have to pass to another account. */
const CHOWN_MS = 10 * 60_000;

export interface BootServices {
  backend: Backend | DeviceBackend;
  surface: ConfiguredSurface;
  pool: Pool;
  openingEnv: OpeningEnv;
  privateFolders: readonly string[];
  /** Returns what the rig boots: that recipe, or the custom image that the rig was opened with. */
  images: { imageFor(rig: Rig, recipe: ImageRecipe, report: ReportStage): Promise<BootImage> };
}

interface Boot extends BootServices {
  rig: Rig;
  report: ReportStage;
  signal: AbortSignal;
}

export function cannotSave({ backend, device }: Rig['spec']): RigyardError {
  const why = device ? 'A phone' : `A rig on the ${backend} backend`;
  const fix = device ? '' : ' Only one on the qemu backend can.';
  return invalid(`${why} cannot be forked, checkpointed or rewound.${fix}`);
}

export async function restore(
  { backend, rig: { spec }, signal }: Pick<Boot, 'backend' | 'rig' | 'signal'>,
  restoring: Omit<Restoring, 'deadline'> & Partial<Restoring>,
): Promise<Machine> {
  if ('attach' in backend || !backend.restore) throw cannotSave(spec);
  return backend.restore({ deadline: Date.parse(spec.expires_at), ...restoring }, signal);
}

/** A new rig's machine: a device, a snapshot, a spare, or one that starts now. `said` is what its user should know of it. */
export async function obtainMachine(boot: Boot): Promise<{ machine: Machine; said: string[] }> {
  const { backend, surface, pool, rig, report, signal } = boot;
  const { spec } = rig;
  const deadline = Date.parse(spec.expires_at);
  if ('attach' in backend) {
    if (!spec.device) throw new Error('The rig names no device.');
    const machine = await backend.attach(spec.device, deadline, report, signal);
    return { machine, said: machine.device?.notes ?? [] };
  }
  if (spec.origin) {
    report('starting the saved machine');
    const machine = await restore(boot, { snapshot: spec.origin.snapshot });
    return { machine, said: machine.lostPrograms ? [BOOTED_FROM_DISK] : [] };
  }
  // Building the image goes on even if this rig is closed, since another rig may be waiting for it.
  const image = await unlessAborted(boot.images.imageFor(rig, imageOf(surface, spec.engine), report), signal);
  const wanted = { image, memoryBytes: spec.memory_bytes, cpus: spec.cpus ?? surface.cpus };
  const machine = (await pool.take(spec, deadline)) ?? (await backend.start({ ...wanted, deadline }, report, signal));
  pool.noteUse(spec, backend, wanted, surface);
  return { machine, said: [...(machine.notes ?? []), ...(image.notes ?? [])] };
}

/**
 * Starts the surface's own programs again, such as a browser, in a machine that has its project already. It never
 * rejects: without them the rig still has its files, and its next action says what is wrong.
 */
export async function restartSurface(
  {
    rig,
    surface,
    privateFolders,
    report,
    signal,
  }: Pick<Boot, 'rig' | 'surface' | 'privateFolders' | 'report' | 'signal'>,
  machine: Machine,
  guest: Guest,
): Promise<string[]> {
  const noProject = { worktree: null, repository: null, include: [], heldProject: undefined };
  const own = { ...noProject, engine: rig.spec.engine, emulated: machine.accelerator === 'tcg' };
  return (await surface.definition.setUp?.({ ...own, guest, privateFolders, report, signal }).catch(() => [])) ?? [];
}

/** A copy has its parent's account and variables already. */
async function setSession({ rig, openingEnv, signal }: Boot, guest: Guest): Promise<void> {
  const { user, env, origin } = rig.spec;
  if ((user === undefined && env === undefined) || (origin && !origin.starting_point)) return;
  const request = { user, env: await openingEnv.get(env) };
  await guest.call('session.set', request, z.unknown(), { signal, waitMs: CHOWN_MS }).catch((error: unknown) => {
    const { message, guestText = '' } = asRigyardError(guestError(error));
    throw new BootFailure(message, guestText);
  });
}

/** Readies the machine for its rig. A saved one is ready already, unless the rig brings a project. */
export async function setUp(boot: Boot, machine: Machine, guest: Guest, network?: RigNetwork): Promise<string[]> {
  const { rig, surface, privateFolders, report, signal } = boot;
  const { engine, worktree, repository, origin } = rig.spec;
  await setSession(boot, guest);
  if (origin && !origin.held_project) return machine.lostPrograms ? restartSurface(boot, machine, guest) : [];
  using watch = network?.watch();
  const own = {
    engine,
    worktree,
    repository,
    heldProject: origin?.held_project,
    include: rig.spec.include ?? [],
    emulated: machine.accelerator === 'tcg',
  };
  try {
    return (await surface.definition.setUp?.({ ...own, guest, privateFolders, report, signal })) ?? [];
  } catch (error) {
    const { message, guestText = '' } = asRigyardError(guestError(error));
    throw new BootFailure(
      [message, ...(watch ? describeFailedConnections(watch, 'To allow it, add --allow') : [])].join('\n'),
      guestText,
    );
  }
}

export function readinessOf(machine: Machine, notes: string[]): RigEventData<'RigReady'> {
  const { id, accelerator, image, copiedPrograms: copied_programs } = machine;
  const device = machine.device && { name: machine.device.name, freezes: machine.device.freezes };
  return { machine_id: id, accelerator, image, device, can_save: machine.save && true, notes, copied_programs };
}
