import { existsSync, readFileSync } from 'node:fs';
import { getPriority } from 'node:os';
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

/** The kernel writes a space in a path as \040. */
function mountPoints(): string[] {
  return readFileSync('/proc/self/mounts', 'utf8')
    .split('\n')
    .flatMap((line) => line.split(' ')[1] ?? [])
    .map((path) =>
      path.replaceAll(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8))),
    );
}

/** nsjail brings along what is mounted below a path, such as a /usr/local, but leaves that writable. */
function readOnlyTrees(paths: string[]): string[] {
  const below = mountPoints().filter(
    (point) => paths.some((path) => point.startsWith(`${path}/`)) && existsSync(point),
  );
  return each('--bindmount_ro', [...paths, ...new Set(below.sort())]);
}

export function nsjail(program: string): Jailer {
  return {
    name: 'nsjail',
    command({ argv, root, readOnly = [], writable = [], devices = [], hostname, capabilities, seccomp, fdCount }) {
      const id = String(capabilities ? 0 : NOBODY);
      return [
        program,
        // Any quieter, and it would not say which mount or namespace was refused.
        '--mode',
        'o',
        '--quiet',
        '--user',
        id,
        '--group',
        id,
        '--hostname',
        hostname,
        '--cwd',
        '/',
        // By default it ends a program after 600 s, at the lowest priority, with 32 descriptors and files of 1 MB.
        '--time_limit',
        '0',
        '--nice_level',
        String(getPriority()),
        '--disable_rlimits',
        ...(capabilities ?? []).flatMap((name) => ['--cap', name]),
        ...Array.from({ length: fdCount }, (_, index) => ['--pass_fd', String(3 + index)]).flat(),
        ...(root ? ['--chroot', root, '--rw', '--proc_rw'] : readOnlyTrees(SYSTEM_PATHS.filter(existsSync))),
        '--mount',
        'none:/dev:tmpfs:mode=755',
        '--mount',
        'none:/dev/shm:tmpfs:mode=1777',
        '--mount',
        'none:/dev/pts:devpts:newinstance,ptmxmode=666,mode=620',
        ...LINKS.flatMap((link) => ['--symlink', link]),
        ...readOnlyTrees(readOnly),
        ...each('--bindmount', [...DEVICES, ...devices, ...writable]),
        ...(seccomp ? ['--seccomp_string', seccomp.policy] : []),
        '--',
        ...argv,
      ];
    },
  };
}
