import { readFileSync, statSync } from 'node:fs';
import { appArmorLauncher, withSubordinateIds } from '../../plugin/user-namespace.js';
import { GUEST_BUSYBOX } from '../../protocol/guest-services.js';
import { packageFile } from '../host/package-files.js';
import { type Jailer, type JailPlan, NOBODY } from '../jailers/jailer.js';
import { HOST_USER, type JailUsers } from './jail-users.js';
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

/** With these, root also sees into the other users' processes, and dpkg can install any package. */
const OVER_USERS = ['SYS_PTRACE', 'SYS_CHROOT', 'SETFCAP'].map((name) => `CAP_${name}`);

/** The seccomp filter's descriptor comes after that of the link. */
const FILTER_FD = 4;

const GUEST = { argv: [GUEST_BUSYBOX, 'sh', '/.rigyard/agent/init.sh', 'jail'] };

const MOUNT_ROOT = ['sh', packageFile('assets/machine/jail-root.sh')];
/** `unshare --fork` would ignore the SIGTERM with which a keeper ends its machine. */
const AS_FIRST_PROCESS = ['sh', '-c', 'setpriv --pdeathsig KILL setsid "$@"; exit', 'sh'];

type Program = Pick<JailPlan, 'argv' | 'readOnly'>;

/** A jailer builds a jail that has only root. */
export type JailMaker = Jailer | JailUsers;

/** It runs in a folder that is laid out as `jail-root.sh` says. */
export function jailCommand(maker: JailMaker, hostname: string, program: Program = GUEST): string[] {
  return 'enter' in maker ? withSeveralUsers(maker, hostname, program) : withOneUser(maker, hostname, program);
}

function withSeveralUsers(users: JailUsers, hostname: string, { argv, readOnly }: Program): string[] {
  const capabilities = [...CAPABILITIES, ...OVER_USERS].map((name) => name.replace('CAP_', '+').toLowerCase());
  const hostFolders = readOnly?.filter((path) => statSync(path).isDirectory()) ?? [];
  // As text, since the jail's root may not read this package's folder.
  const script = readFileSync(packageFile('assets/machine/jail-enter.sh'), 'utf8');
  const settings = [hostname, capabilities.join(), readOnly ? '' : GUEST_BUSYBOX, hostFolders.join(' ')];
  const namespaces = ['unshare', '--mount', '--pid', '--net', '--ipc', '--uts', '--cgroup'];
  const jailed = [...namespaces, ...AS_FIRST_PROCESS, 'sh', '-c', script, 'jail-enter', ...settings, ...argv];
  if (HOST_USER !== 0) return [...withSubordinateIds('--mount'), ...MOUNT_ROOT, '0', ...jailed];
  return [...appArmorLauncher(), 'unshare', '--mount', ...MOUNT_ROOT, String(NOBODY), ...users.enter, ...jailed];
}

function withOneUser(jailer: Jailer, hostname: string, program: Program): string[] {
  const jailed = jailer.command({
    ...program,
    root: '/mnt',
    hostname,
    capabilities: CAPABILITIES,
    fdCount: 1,
    seccomp: { programFd: FILTER_FD, policy: NOOP_CHOWN_POLICY },
  });
  const unshare = [...appArmorLauncher(), 'unshare', '--mount'];
  if (HOST_USER !== 0) return [...unshare, '--map-root-user', ...MOUNT_ROOT, '0', ...jailed];
  // The guest's root is never the host's. A bubblewrap that gained root by its setuid bit would refuse to give capabilities.
  const asNobody = ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups', '--no-new-privs'];
  return [...unshare, ...MOUNT_ROOT, String(NOBODY), ...asNobody, ...jailed];
}
