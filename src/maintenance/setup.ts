import { spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { choose } from '../actors/core.js';
import type { ReportStage } from '../actors/host/machine.js';
import { tempFolder } from '../adapters/host/files.js';
import { packageFile } from '../adapters/host/package-files.js';
import { chosenMirror } from '../adapters/images/stored-mirror.js';
import { findDaemon } from '../adapters/libvirt/daemon-uri.js';
import { installLibvirt } from '../adapters/libvirt/installation.js';
import { TRIAL_PREFIX } from '../adapters/qemu/accelerator.js';
import type { Places } from '../home/places.js';
import type { Settings } from '../home/settings/settings.js';
import { machineKinds } from '../main/machine-kinds.js';
import { backendsOf, devicesOf, imagesOf } from '../main/backends.js';
import { unlessAborted } from '../protocol/abort.js';
import { invalid, requireAvailable, RigyardError } from '../protocol/errors.js';
import { setUpAppArmor } from './apparmor-setup.js';
import { storeMirror } from './mirror-setup.js';

interface SetupRequest {
  /** Surfaces or engines. All, if there are none. */
  surfaces: string[];
  backend?: string;
  update?: boolean;
  apparmor?: boolean;
  /** A mirror of Debian to store, as it was typed. */
  mirror?: string;
  report: ReportStage;
  signal: AbortSignal;
}

/** Installs what is missing, and builds what a first rig would otherwise wait for. Gives the surfaces' names. */
export async function setUp(places: Places, settings: Settings, request: SetupRequest): Promise<string[]> {
  const { report, signal } = request;
  if (request.mirror !== undefined) {
    if (settings.images.mirror)
      throw invalid('--mirror would have no effect, since settings.toml has [images] mirror. Change or remove that.');
    await storeMirror(places, request.mirror, signal);
  }
  const phones = devicesOf(places, settings);
  const names = request.surfaces.map((name) => name.trim().toLowerCase());
  const checked = names.filter((name) => phones.has(name));
  // Their makers' licences have to be accepted by a person, so nothing is installed for them.
  for (const name of checked) requireAvailable(await choose(phones, 'surface', name).check());
  const others = names.filter((name) => !phones.has(name));
  if (checked.length > 0 && others.length === 0) return checked;

  const kinds = machineKinds(settings, others);
  const flags = chosenMirror(settings.images.mirror, places.cache) ? [] : ['--with-mirror'];
  const { status } = spawnSync(packageFile('scripts/system-packages'), flags, { stdio: ['ignore', 2, 2] });
  if (status !== 0)
    throw new RigyardError('unavailable', 'System packages are missing. Install them, and run `rigyard setup` again.');

  // Not in the home, where a server that starts meanwhile would sweep a template's machine.
  await using machines = await tempFolder(join(tmpdir(), 'rigyard-setup-'));
  const images = imagesOf(places, settings);
  const backends = backendsOf(images, places, settings, machines.path);
  await setUpAppArmor(backends, request.apparmor);
  const build = async (): Promise<void> => {
    const backend = choose(backends, 'backend', (request.backend ?? settings.rigs.backend).trim().toLowerCase());
    if (backend.name === 'libvirt') await installLibvirt(findDaemon(settings.libvirt.uri));
    if (request.update) {
      await images.update(
        kinds.map(({ image }) => image),
        report,
      );
      for (const name of await images.cache.names()) if (name.startsWith(TRIAL_PREFIX)) await images.cache.remove(name);
    }
    for (const kind of kinds) await backend.prepare(kind, report);
  };
  try {
    await unlessAborted(build(), signal);
    return [...new Set(kinds.map(({ surface }) => surface)), ...checked];
  } finally {
    for (const backend of backends.values()) for (const id of await backend.list()) await backend.destroy(id);
  }
}
