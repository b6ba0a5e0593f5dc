import { spawn } from 'node:child_process';
import { pipeline, type Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { errnoOf, RigyardError } from '../protocol/errors.js';

export interface ProgramOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer | Readable;
  signal?: AbortSignal;
  /** Exit statuses, beside 0, that are no failure. */
  allow?: number[];
}

/** Runs a program on the host, never through a shell, and gives its output. A failure's message ends with its last words. */
export async function* programOutput(
  program: string,
  args: readonly string[],
  options: ProgramOptions = {},
): AsyncGenerator<Buffer> {
  const { cwd, env, input = '', signal, allow = [] } = options;
  const child = spawn(program, args, { cwd, env, signal });
  const ended = new Promise<number | string | Error>((resolve) => {
    child.once('error', resolve).once('close', (status, killedBy) => resolve(status ?? String(killedBy)));
  });
  let said = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => (said = (said + text).slice(-2000)));
  // A program that exits without reading its input says why itself.
  pipeline(typeof input === 'string' || Buffer.isBuffer(input) ? [input] : input, child.stdin, () => {});
  try {
    yield* child.stdout;
    const status = await ended;
    if (errnoOf(status) === 'ENOENT') {
      throw new RigyardError('unavailable', `${program} is not installed. Run \`rigyard setup\`.`);
    }
    if (status instanceof Error) throw status;
    if (status !== 0 && !allow.includes(Number(status)))
      throw new Error(`${program} failed (${status}): ${said.trim()}`);
  } finally {
    // Its reader may have left early.
    if (child.pid !== undefined) child.kill();
  }
}

/** The same, as text. */
export async function runProgram(program: string, args: readonly string[], options?: ProgramOptions): Promise<string> {
  return String(await buffer(programOutput(program, args, options)));
}
