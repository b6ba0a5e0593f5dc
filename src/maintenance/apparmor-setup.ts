import { spawnSync } from 'node:child_process';
import type { Backend } from '../actors/host/machine.js';
import { packageFile } from '../adapters/host/package-files.js';
import { APPARMOR_FIX } from '../adapters/jailers/apparmor.js';
import { RigyardError } from '../protocol/errors.js';

async function isBlocked(backend: Backend | undefined): Promise<boolean> {
  const status = await backend?.check();
  return status?.available === false && status.fix.includes(APPARMOR_FIX);
}

/** Loads the AppArmor profile for the jailer if that is `wanted`. Otherwise offers it, if it would help and a person is there. */
export async function setUpAppArmor(backends: ReadonlyMap<string, Backend>, wanted = false): Promise<void> {
  const mayOffer = process.platform === 'linux' && process.stdin.isTTY;
  if (!wanted && !(mayOffer && ((await isBlocked(backends.get('qemu'))) || (await isBlocked(backends.get('jail'))))))
    return;
  const script = packageFile('scripts/apparmor-profile');
  if (spawnSync(script, [wanted ? 'install' : 'offer'], { stdio: [0, 2, 2] }).status !== 0)
    throw new RigyardError('unavailable', 'The AppArmor profile was not loaded.');
}
