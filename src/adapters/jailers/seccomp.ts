/** Offsets in `struct seccomp_data`. */
export const CALL_NUMBER = 0;
export const ARCHITECTURE = 4;
export const THIRD_ARGUMENT = 32;
export const LOAD = 0x20;
export const JUMP_IF_EQUAL = 0x15;
export const RETURN = 0x06;
/** An errno of 0 makes the call give 0, without having run. */
export const RET_ERRNO = 0x0005_0000;
export const RET_ALLOW = 0x7fff_0000;

export type Step = [code: number, operand: number, skipIfFalse?: number];

/** As classic BPF, for bubblewrap. */
export function assemble(steps: readonly Step[]): Buffer {
  const program = Buffer.alloc(steps.length * 8);
  for (const [index, [code, operand, skip = 0]] of steps.entries()) {
    program.writeUInt16LE(code, index * 8);
    program.writeUInt8(skip, index * 8 + 3);
    program.writeUInt32LE(operand, index * 8 + 4);
  }
  return program;
}
