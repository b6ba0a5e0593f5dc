/** Offsets in `struct seccomp_data`. */
export const [CALL_NUMBER, ARCHITECTURE, THIRD_ARGUMENT] = [0, 4, 32];
export const [LOAD, JUMP_IF_EQUAL, RETURN] = [0x20, 0x15, 0x06];
/** An errno of 0 makes the call give 0, without having run. */
export const [RET_ERRNO, RET_ALLOW] = [0x0005_0000, 0x7fff_0000];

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
