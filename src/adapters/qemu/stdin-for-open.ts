import { constants } from 'node:fs';
import { skipCallWith } from '../jailers/seccomp.js';
import type { Qemu } from './host-qemu.js';

/*
 * QEMU before 8.2 opens a template's memory for writing, though it only maps it privately. If that were allowed, one
 * QEMU that escaped could poison every later rig. So the template is mounted read-only, QEMU gets the file as its
 * standard input, and this seccomp filter answers that one `open` with descriptor 0. The call is known by its flags:
 * every other file that QEMU opens for writing has O_CLOEXEC too. Were the filter to miss, the mount would refuse it.
 */

const OPENAT = { x64: 257, arm64: 56 };

/** In nsjail's language. */
export const STDIN_FOR_OPEN_POLICY = `ERRNO(0) { openat(dir, path, how) { (how & 0xffffffff) == ${constants.O_RDWR} } } DEFAULT ALLOW`;

/** As classic BPF, for bubblewrap. */
export const stdinForOpenProgram = (arch: Qemu['arch']): Buffer => skipCallWith(OPENAT[arch], constants.O_RDWR);
