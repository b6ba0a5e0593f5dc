import { spawn } from 'node:child_process';
import { buffer } from 'node:stream/consumers';
import { errnoOf, RigyardError } from '../protocol/errors.js';

export interface ProgramOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer;
  signal?: AbortSignal;
  /** Exit statuses, beside 0, that are no failure. */
  allow?: number[];
}

/** Runs a program on the host, never through a shell, and gives its output. A failure's message ends with its last words. */
export async function runProgram(
  program: string,
  args: readonly string[],
  options: ProgramOptions = {},
): Promise<string> {
  const { cwd, env, input, signal, allow = [] } = options;
  const child = spawn(program, args, { cwd, env, signal });
  const ended = new Promise<number | string>((resolve, reject) => {
    child.once('error', (error) => {
      reject(
        errnoOf(error) === 'ENOENT'
          ? new RigyardError('unavailable', `${program} is not installed. Run \`rigyard setup\`.`)
          : error,
      );
    });
    child.once('close', (status, killedBy) => resolve(status ?? String(killedBy)));
  });
  // A program that exits without reading its input says why itself.
  child.stdin.on('error', () => {}).end(input);
  const [status, stdout, stderr] = await Promise.all([ended, buffer(child.stdout), buffer(child.stderr)]);
  if (status === 0 || allow.includes(Number(status))) return String(stdout);
  throw new Error(`${program} failed (${status}): ${String(stderr).trim().slice(-2000)}`);
}
