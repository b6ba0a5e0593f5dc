/** Offsets in `struct seccomp_data`. */
const CALL_NUMBER = 0;
const ARCHITECTURE = 4;
const THIRD_ARGUMENT = 32;
const LOAD = 0x20;
const JUMP_IF_EQUAL = 0x15;
const RETURN = 0x06;
/** An errno of 0 makes the call give 0, without having run. */
const RET_ERRNO = 0x0005_0000;
const RET_ALLOW = 0x7fff_0000;

type Step = [code: number, operand: number, skipIfFalse?: number];

/** As classic BPF, for bubblewrap. */
function assemble(steps: readonly Step[]): Buffer {
  const program = Buffer.alloc(steps.length * 8);
  for (const [index, [code, operand, skip = 0]] of steps.entries()) {
    program.writeUInt16LE(code, index * 8);
    program.writeUInt8(skip, index * 8 + 3);
    program.writeUInt32LE(operand, index * 8 + 4);
  }
  return program;
}

/** A filter under which those system calls of that architecture give 0, and do nothing. */
export function skipCalls(architecture: number, calls: readonly number[]): Buffer {
  const answers = calls.flatMap((call): Step[] => [
    [JUMP_IF_EQUAL, call, 1],
    [RETURN, RET_ERRNO],
  ]);
  const check: Step = [JUMP_IF_EQUAL, architecture, answers.length + 1];
  return assemble([[LOAD, ARCHITECTURE], check, [LOAD, CALL_NUMBER], ...answers, [RETURN, RET_ALLOW]]);
}

/** The same for one system call, and only when its third argument has that value. */
export function skipCallWith(call: number, thirdArgument: number): Buffer {
  return assemble([
    [LOAD, CALL_NUMBER],
    [JUMP_IF_EQUAL, call, 3],
    [LOAD, THIRD_ARGUMENT],
    [JUMP_IF_EQUAL, thirdArgument, 1],
    [RETURN, RET_ERRNO],
    [RETURN, RET_ALLOW],
  ]);
}
