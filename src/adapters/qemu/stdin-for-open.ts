import { constants } from 'node:fs';
import type { Qemu } from './command-line.js';

/*
 * QEMU before 8.2 opens a template's memory for writing, though it only maps it privately. If that were allowed, one
 * QEMU that escaped could poison every later rig. So the template is mounted read-only, QEMU gets the file as its
 * standard input, and this seccomp filter answers that one `open` with descriptor 0. The call is known by its flags:
 * every other file that QEMU opens for writing has O_CLOEXEC too. Were the filter to miss, the mount would refuse it.
 */

const OPENAT = { x64: 257, arm64: 56 };
/** Offsets in `struct seccomp_data`. */
const CALL_NUMBER = 0;
const THIRD_ARGUMENT = 32;
const [LOAD, JUMP_IF_EQUAL, RETURN] = [0x20, 0x15, 0x06];
const [RET_ERRNO, RET_ALLOW] = [0x0005_0000, 0x7fff_0000];

/** In nsjail's language. */
export const STDIN_FOR_OPEN_POLICY = `ERRNO(0) { openat(dir, path, how) { (how & 0xffffffff) == ${constants.O_RDWR} } } DEFAULT ALLOW`;

/** As classic BPF, for bubblewrap. */
export function stdinForOpenProgram(arch: Qemu['arch']): Buffer {
  const steps: [code: number, operand: number, skipIfFalse?: number][] = [
    [LOAD, CALL_NUMBER],
    [JUMP_IF_EQUAL, OPENAT[arch], 3],
    [LOAD, THIRD_ARGUMENT],
    [JUMP_IF_EQUAL, constants.O_RDWR, 1],
    [RETURN, RET_ERRNO],
    [RETURN, RET_ALLOW],
  ];
  const program = Buffer.alloc(steps.length * 8);
  for (const [index, [code, operand, skip = 0]] of steps.entries()) {
    program.writeUInt16LE(code, index * 8);
    program.writeUInt8(skip, index * 8 + 3);
    program.writeUInt32LE(operand, index * 8 + 4);
  }
  return program;
}
