import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

/** Runs a program to its end, and gives its status and output. */
export async function attempt([program, ...args]: string[], { input = '', env = {} } = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { status, stdout: stdout.trim(), stderr: stderr.trim() };
}

/** Gives a program's output, and throws with its last words if it fails. */
export async function run(argv: string[], options = {}) {
  const { status, stdout, stderr } = await attempt(argv, options);
  if (status === 0) return stdout;
  throw new Error(`${argv.join(' ').slice(-200)} ended with ${status}:\n${`${stdout}\n${stderr}`.trim().slice(-4000)}`);
}
