import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { packageFile } from '../host/package-files.js';
import type { Jailer } from './jailer.js';

export const SANDBOX_EXEC = '/usr/bin/sandbox-exec';

/** Seatbelt compares paths after their links are followed, and on macOS /tmp and /var are links. */
const resolved = (path: string): string => (existsSync(path) ? realpathSync.native(path) : path);

/** macOS's sandbox. It confines a program in the host's own tree, so it cannot give one a root of its own. */
export function seatbelt(): Jailer {
  const base = readFileSync(packageFile('assets/machine/seatbelt.sb'), 'utf8');
  return {
    name: 'seatbelt',
    command({ argv, readOnly = [], writable = [], socketFolder }) {
      // Each path is a parameter, so no name can be read as a rule.
      const paths: string[] = [];
      const param = (path: string): string => `(param "PATH_${paths.push(resolved(path))}")`;
      const sockets = socketFolder && `unix-socket (subpath ${param(socketFolder)})`;
      const rules = [
        `(allow process-exec file-read* (literal ${param(argv[0] ?? '')}))`,
        ...readOnly.map((path) => `(allow file-read* file-map-executable (subpath ${param(path)}))`),
        ...writable.map((path) => `(allow file-read* file-write* (subpath ${param(path)}))`),
        ...(sockets
          ? [`(allow network-inbound (local ${sockets}))`, `(allow network-outbound (remote ${sockets}))`]
          : []),
      ];
      const values = paths.flatMap((path, index) => ['-D', `PATH_${index + 1}=${path}`]);
      return [SANDBOX_EXEC, '-p', [base, ...rules].join('\n'), ...values, '--', ...argv];
    },
  };
}
