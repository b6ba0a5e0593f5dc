import { existsSync } from 'node:fs';
import { RigyardError } from '../../protocol/errors.js';
import { type Jailer, NOBODY, SYSTEM_PATHS } from './jailer.js';

const DEVICES = ['/dev/null', '/dev/zero', '/dev/full', '/dev/random', '/dev/urandom', '/dev/tty'];
const LINKS = [
  'pts/ptmx:/dev/ptmx',
  '/proc/self/fd:/dev/fd',
  'fd/0:/dev/stdin',
  'fd/1:/dev/stdout',
  'fd/2:/dev/stderr',
];

function each(flag: string, paths: string[]): string[] {
  const odd = paths.find((path) => path.includes(':'));
  if (odd)
    throw new RigyardError(
      'unavailable',
      `nsjail cannot mount a path with a colon: ${odd}. Set [rigs] jailer = "bubblewrap".`,
    );
  return paths.flatMap((path) => [flag, path]);
}

export function nsjail(program: string): Jailer {
  return {
    name: 'nsjail',
    command({ argv, root, readOnly = [], writable = [], devices = [], hostname, capabilities, seccomp, fdCount }) {
      const id = String(capabilities ? 0 : NOBODY);
      return [
        program,
        ...['--mode', 'o', '--really_quiet', '--user', id, '--group', id, '--hostname', hostname, '--cwd', '/'],
        // By default it ends a program after 600 s, at the lowest priority, with 32 descriptors and files of 1 MB.
        ...['--time_limit', '0', '--nice_level', '0', '--disable_rlimits'],
        ...(capabilities ?? []).flatMap((name) => ['--cap', name]),
        ...Array.from({ length: fdCount }, (_, index) => ['--pass_fd', String(3 + index)]).flat(),
        ...(root ? ['--chroot', root, '--rw'] : each('--bindmount_ro', SYSTEM_PATHS.filter(existsSync))),
        ...['--mount', 'none:/dev:tmpfs:mode=755', '--mount', 'none:/dev/shm:tmpfs:mode=1777'],
        ...['--mount', 'none:/dev/pts:devpts:newinstance,ptmxmode=666,mode=620'],
        ...LINKS.flatMap((link) => ['--symlink', link]),
        ...each('--bindmount_ro', readOnly),
        ...each('--bindmount', [...DEVICES, ...devices, ...writable]),
        ...(seccomp ? ['--seccomp_string', seccomp.policy] : []),
        '--',
        ...argv,
      ];
    },
  };
}
