import { GUEST_BUSYBOX } from '../../protocol/guest-services.js';
import { packageFile } from '../host/package-files.js';
import { appArmorLauncher } from '../jailers/apparmor.js';
import { type Jailer, type JailPlan, NOBODY } from '../jailers/jailer.js';
import { NOOP_CHOWN_POLICY } from './noop-chown.js';

/** What root needs for its own files, processes, ports and routes. They hold only inside the jail's user namespace. */
const CAPABILITIES = [
  'CHOWN',
  'DAC_OVERRIDE',
  'FOWNER',
  'FSETID',
  'KILL',
  'SETGID',
  'SETUID',
  'NET_BIND_SERVICE',
  'NET_ADMIN',
].map((name) => `CAP_${name}`);

/** The seccomp filter's descriptor comes after that of the link. */
const FILTER_FD = 4;

export const HOST_USER = process.getuid?.() ?? 0;

const GUEST = { argv: [GUEST_BUSYBOX, 'sh', '/.rigyard/agent/init.sh', 'jail'] };

/** It runs in a folder that is laid out as `jail-root.sh` says. */
export function jailCommand(
  jailer: Jailer,
  hostname: string,
  program: Pick<JailPlan, 'argv' | 'readOnly'> = GUEST,
): string[] {
  const jailed = jailer.command({
    ...program,
    root: '/mnt',
    hostname,
    capabilities: CAPABILITIES,
    fdCount: 1,
    seccomp: { programFd: FILTER_FD, policy: NOOP_CHOWN_POLICY },
  });
  const unshare = [...appArmorLauncher(), 'unshare', '--mount'];
  const mount = ['sh', packageFile('assets/machine/jail-root.sh')];
  if (HOST_USER !== 0) return [...unshare, '--map-root-user', ...mount, '0', ...jailed];
  // The guest's root is never the host's. A bubblewrap that gained root by its setuid bit would refuse to give capabilities.
  const asNobody = ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups', '--no-new-privs'];
  return [...unshare, ...mount, String(NOBODY), ...asNobody, ...jailed];
}
