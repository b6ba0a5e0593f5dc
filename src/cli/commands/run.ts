import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { ActionInput } from '../../client/actions.js';
import type { Rig } from '../../client/rig.js';
import { messageOf, RigyardError } from '../../protocol/errors.js';
import { parseDuration } from '../../protocol/units.js';
import { printJson, remark, reportStage, write } from '../output.js';
import { interruption, type JsonFlag, statusOfSignal, withRig, withYard } from '../session.js';

/** What `timeout` exits with. */
const TIMED_OUT = 124;

interface CommandFlags extends JsonFlag {
  cwd?: string;
  env?: string[];
  timeout?: string;
}

export interface MachineFlags {
  worktree?: string;
  backend?: string;
  memory?: string;
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function withMachineFlags(command: Command): Command {
  return command
    .option('--worktree <dir>', 'copy this folder into the rig', (folder) => resolve(folder))
    .option('--backend <name>', 'qemu, or jail, which shares the host kernel')
    .option('--memory <size>', 'such as 512MB or 4GB');
}

function withCommandFlags(command: Command): Command {
  return command
    .option('--cwd <dir>', 'the folder to run in')
    .option('-e, --env <name=value>', "set a variable; a bare name passes the host's value (repeatable)", collect)
    .option('--timeout <time>', 'kill the command after this long, such as 90s, and exit with 124')
    .option('--json', 'print the result, with its output, when it has ended');
}

function inputOf(argv: string[], { cwd, env = [], timeout }: CommandFlags): ActionInput<'exec'> {
  const timeout_ms = timeout === undefined ? undefined : parseDuration(timeout);
  if (timeout !== undefined && !timeout_ms) {
    throw new RigyardError('invalid', `--timeout: expected a time with its unit, such as 90s or 15m, not "${timeout}"`);
  }
  const variables = env.map((pair): [string, string] => {
    const [name = '', ...parts] = pair.split('=');
    const value = parts.length > 0 ? parts.join('=') : process.env[name];
    if (value === undefined) throw new RigyardError('invalid', `--env: ${name} is not set here. Write ${name}=VALUE.`);
    return [name, value];
  });
  return { argv, cwd, timeout_ms, env: env.length > 0 ? Object.fromEntries(variables) : undefined };
}

/** Runs a command with this process's input and output, and takes on its status. */
async function execute(rig: Rig, input: ActionInput<'exec'>, json: boolean, signal: AbortSignal): Promise<void> {
  const kept: Record<string, Uint8Array[]> = { stdout: [], stderr: [] };
  const result = await rig.stream(
    { action: 'exec', ...input },
    {
      input: process.stdin,
      signal,
      onOutput: (channel, bytes) => (json ? kept[channel]?.push(bytes) : write(process[channel], bytes)),
    },
  );
  const { exit_code, timed_out, cancelled } = result;
  process.exitCode = timed_out ? TIMED_OUT : (exit_code ?? statusOfSignal(result.signal));
  if (json) {
    const [stdout, stderr] = Object.values(kept).map((parts) => Buffer.concat(parts).toString());
    await printJson({ exit_code, signal: result.signal, timed_out, cancelled, stdout, stderr });
  } else if (exit_code === null) {
    remark(`The command ${timed_out ? 'timed out' : cancelled ? 'was cancelled' : `was killed by ${result.signal}`}.`);
  }
}

async function copyResults(rig: Rig, copies: string[], signal: AbortSignal): Promise<void> {
  for (const copy of copies) {
    const { copyOut } = await import('../copy.js');
    const [from = '', ...to] = copy.split(':');
    await copyOut(rig, from, to.join(':') || '.', signal).catch((error: unknown) => {
      signal.throwIfAborted();
      remark(`--copy-out ${from}: ${messageOf(error)}`);
      process.exitCode ||= 1;
    });
  }
}

export function addRunCommands(program: Command): void {
  const run = program
    .command('run')
    .description('run a command in a new rig, and throw the rig away')
    .argument('<command...>')
    .passThroughOptions()
    .option('--copy-out <path[:dest]>', 'afterwards, copy this file or folder here, or to dest (repeatable)', collect);
  withCommandFlags(withMachineFlags(run)).action(
    (argv: string[], flags: CommandFlags & MachineFlags & { copyOut?: string[] }) => {
      const input = inputOf(argv, flags);
      return withYard(async (yard) => {
        const signal = interruption();
        const { worktree, backend, memory, copyOut = [], json = false } = flags;
        const rig = yard.rig((await yard.start({ surface: 'terminal', worktree, backend, memory })).id);
        try {
          for (const note of (await rig.ready({ signal, onStage: reportStage })).notes) remark(note);
          await execute(rig, input, json, signal);
          await copyResults(rig, copyOut, signal);
        } finally {
          await rig.close().catch((error: unknown) => remark(`${rig.id} was not closed. ${messageOf(error)}`));
        }
      });
    },
  );

  const exec = program.command('exec').description('run a command in a rig').argument('<rig>').argument('<command...>');
  withCommandFlags(exec).action((id: string, argv: string[], flags: CommandFlags) => {
    const input = inputOf(argv, flags);
    return withRig(id, (rig) => execute(rig, input, flags.json ?? false, interruption()));
  });
}
