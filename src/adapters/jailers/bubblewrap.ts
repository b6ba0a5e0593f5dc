import { type Jailer, NOBODY, SYSTEM_PATHS } from './jailer.js';

export function bubblewrap(program: string): Jailer {
  return {
    name: 'bubblewrap',
    command({ argv, root, readOnly = [], writable = [], devices = [], hostname, capabilities, seccomp }) {
      const id = String(capabilities ? 0 : NOBODY);
      const each = (flag: string, paths: string[]): string[] => paths.flatMap((path) => [flag, path, path]);
      return [
        program,
        '--unshare-all',
        '--unshare-user',
        '--uid',
        id,
        '--gid',
        id,
        '--hostname',
        hostname,
        '--die-with-parent',
        '--new-session',
        '--cap-drop',
        'ALL',
        ...(capabilities ?? []).flatMap((name) => ['--cap-add', name]),
        ...(root ? ['--bind', root, '/', '--as-pid-1'] : each('--ro-bind-try', SYSTEM_PATHS)),
        '--proc',
        '/proc',
        '--dev',
        '/dev',
        '--chdir',
        '/',
        // bubblewrap leaves /proc/sys writable, and there a program of the host's root needs no capability.
        ...(root ? [] : ['--remount-ro', '/proc']),
        ...each('--ro-bind', readOnly),
        ...each('--bind', writable),
        ...each('--dev-bind', devices),
        ...(seccomp ? ['--seccomp', String(seccomp.programFd)] : []),
        '--',
        ...argv,
      ];
    },
  };
}
