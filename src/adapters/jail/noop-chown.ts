import { skipCalls } from '../jailers/seccomp.js';

/*
 * In a jail that has one user, `chown` to another would fail, and with it dpkg and tar. This seccomp filter has those
 * calls succeed, and do nothing.
 */

const { architecture, calls }: { architecture: number; calls: Record<string, number> } =
  process.arch === 'arm64'
    ? { architecture: 0xc000_00b7, calls: { fchownat: 54, fchown: 55 } }
    : { architecture: 0xc000_003e, calls: { chown: 92, fchown: 93, lchown: 94, fchownat: 260 } };

/** In nsjail's language. */
export const NOOP_CHOWN_POLICY = `ERRNO(0) { ${Object.keys(calls).join(', ')} } DEFAULT ALLOW`;

export const NOOP_CHOWN_PROGRAM = skipCalls(architecture, Object.values(calls));
