import { execFile } from 'node:child_process';
import { basename } from 'node:path';
import { formatDuration, RigyardError } from '../../../plugin/index.js';

const USUAL_MS = 60_000;
const USUAL_BYTES = 64 * 1024 ** 2;

export interface ToolOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
  /** It is ended once it has printed more. */
  maxBytes?: number;
  env?: NodeJS.ProcessEnv;
  input?: Buffer;
}

export interface ToolOutcome {
  /** Null if it was ended. */
  status: number | null;
  stdout: Buffer;
  stderr: Buffer;
  timedOut: boolean;
  truncated: boolean;
}

/** The server's variables, without its own keys and tokens. */
export function toolEnv(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(RIGYARD_|NODE_CHANNEL_)/.test(name)));
}

/** Runs a platform's own program, never through a shell. What its status means is for the caller to say. */
export function runTool(program: string, args: readonly string[], options: ToolOptions = {}): Promise<ToolOutcome> {
  const { signal, timeoutMs: timeout = USUAL_MS, maxBytes: maxBuffer = USUAL_BYTES, input } = options;
  const env = { ...toolEnv(), ...options.env };
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const settings = { signal, timeout, maxBuffer, env, encoding: 'buffer' } as const;
    const child = execFile(program, args, settings, (error, stdout, stderr) => {
      if (signal?.aborted) return reject(signal.reason);
      const truncated = error?.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER';
      if (typeof error?.code === 'string' && !truncated)
        return reject(new RigyardError('unavailable', `${basename(program)} could not be run (${error.code}).`));
      // Told to end, some of these programs exit as if all were well.
      const status = child.killed ? null : child.exitCode;
      resolve({ status, stdout, stderr, truncated, timedOut: child.killed && !truncated });
    });
    // A program that exits without reading its input says why itself.
    child.stdin?.on('error', () => {}).end(input);
  });
}

export const wordsOf = ({ stdout, stderr }: ToolOutcome): string => `${String(stdout)}\n${String(stderr)}`.trim();

/** `what` is the server's own sentence. The program's last words go with it, as a guest's. */
export function toolError(what: string, outcome: ToolOutcome, timeoutMs = USUAL_MS): RigyardError {
  if (outcome.timedOut)
    return new RigyardError(
      'guest_unresponsive',
      `${what} The phone did not answer within ${formatDuration(timeoutMs)}.`,
    );
  return new RigyardError('action_failed', what, wordsOf(outcome).slice(-4000) || undefined);
}
