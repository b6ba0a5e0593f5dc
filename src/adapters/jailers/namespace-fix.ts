import { readFileSync } from 'node:fs';
import { isInContainer } from '../host/container.js';
import { APPARMOR_FIX } from './apparmor.js';

/** Kernel settings that turn user namespaces off, with a value that turns them on. */
const SWITCHES = { 'kernel.unprivileged_userns_clone': '1', 'user.max_user_namespaces': '15000' };

const CONTAINER_FIX =
  'To allow user namespaces and mounts in a container, start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`. On an Ubuntu host, see docs/guides/server.md.';

function readSetting(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8').trim();
  } catch {
    return undefined; // This kernel has no such setting.
  }
}

/** What to do about a jail that could not be made on Linux. */
export function namespaceFix(read = readSetting, inContainer = isInContainer()): string {
  const sysctl = (name: string): string | undefined => read(`/proc/sys/${name.replaceAll('.', '/')}`);
  const off = Object.entries(SWITCHES).find(([name]) => sysctl(name) === '0');
  if (off)
    return `User namespaces are off. To allow them, run \`sudo sysctl -w ${off.join('=')}\`. To keep that after a reboot, put the setting in a file in /etc/sysctl.d.`;
  if (inContainer) return CONTAINER_FIX;
  // Only Ubuntu's kernel has the setting, but any host with AppArmor 4 can have its stock profile for bubblewrap.
  const restricts =
    sysctl('kernel.apparmor_restrict_unprivileged_userns') === '1' ||
    (read('/sys/module/apparmor/parameters/enabled') === 'Y' && read('/etc/apparmor.d/abi/4.0') !== undefined);
  return restricts ? APPARMOR_FIX : 'Allow this user to make user namespaces, and to mount file systems in them.';
}
