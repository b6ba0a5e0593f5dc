import { PassThrough } from 'node:stream';
import type { Command } from 'commander';
import type { ActionInput, ActionOutput } from '../../client/actions.js';
import type { Rig } from '../../client/rig.js';
import type { Rigyard } from '../../client/rigyard.js';
import { forbidden, invalid, messageOf } from '../../protocol/errors.js';
import { parseDuration } from '../../protocol/units.js';
import { runOnTerminal } from '../attach.js';
import { adviceFor, noticesOf } from '../command-notices.js';
import { prepareExport } from '../export.js';
import {
  collect,
  type MachineFlags,
  openRig,
  personToPrompt,
  variablesOf,
  withMachineFlags,
  withSessionFlags,
} from '../opening.js';
import { type JsonFlag, printJson, remark, write } from '../output.js';
import { withPrompts } from '../prompt.js';
import { findRig, interruption, OWN_FAILURE, statusOfSignal, withYard } from '../session.js';

/** What `timeout` exits with. */
const TIMED_OUT = 124;
/** If this process is killed, nothing closes its rig but standing idle. */
const RUN_IDLE = '15s';

export interface CommandFlags extends JsonFlag {
  cwd?: string;
  env?: string[];
  user?: string;
  timeout?: string;
}

type ExecFlags = CommandFlags & { ask: boolean; tty?: boolean };

function withCommandFlags(command: Command): Command {
  return command
    .option('--cwd <dir>', 'the folder to run in')
    .option('--timeout <time>', 'kill the command after this long, such as 90s, and exit with 124')
    .option('--json', 'print the result, with its output, when it has ended');
}

export function inputOf(argv: string[], { cwd, env, user, timeout }: CommandFlags): ActionInput<'exec'> {
  const timeout_ms = timeout === undefined ? undefined : parseDuration(timeout);
  if (timeout !== undefined && !timeout_ms) {
    throw invalid(`--timeout: expected a time with its unit, such as 90s or 15m, not "${timeout}"`);
  }
  return { argv, cwd, timeout_ms, user, env: variablesOf(env) };
}

interface Execution {
  json?: boolean;
  /** The person to whom asks are put. */
  name: string | undefined;
  /** How to allow a rule. */
  advice: (rule: string) => string;
  signal: AbortSignal;
}

/** Runs a command with this process's input and output, and takes on its status. */
export async function execute(
  rig: Rig,
  input: ActionInput<'exec'>,
  { json, name, advice, signal }: Execution,
): Promise<void> {
  const kept: Record<string, Uint8Array[]> = { stdout: [], stderr: [] };
  const typed = process.stdin.pipe(new PassThrough());
  // While a prompt has the terminal, the command gets no input, and its output waits.
  let prompting: Promise<unknown> = Promise.resolve();
  const borrow = (prompt: () => Promise<void>): Promise<void> => {
    process.stdin.unpipe(typed);
    const prompted = prompt().finally(() => process.stdin.pipe(typed));
    prompting = Promise.allSettled([prompted]);
    return prompted;
  };
  const onOutput = async (channel: 'stdout' | 'stderr', bytes: Uint8Array): Promise<unknown> => {
    await prompting;
    return json ? kept[channel]?.push(bytes) : write(process[channel], bytes);
  };
  const run = (): Promise<ActionOutput<'exec'>> =>
    rig.stream(
      { action: 'exec', ...input },
      { input: typed, signal, onOutput, onProgress: remark, ask: name !== undefined },
    );
  const result = await (name === undefined ? run() : withPrompts(rig, { name, borrow, signal }, run));
  const { refused = [], unreachable = [] } = result;
  for (const notice of noticesOf(result, advice)) remark(notice);
  const { exit_code, timed_out, cancelled } = result;
  process.exitCode = timed_out ? TIMED_OUT : (exit_code ?? statusOfSignal(result.signal));
  if (json) {
    const [stdout, stderr] = Object.values(kept).map((parts) => Buffer.concat(parts).toString());
    await printJson({ exit_code, signal: result.signal, timed_out, cancelled, stdout, stderr, refused, unreachable });
  } else if (exit_code === null) {
    remark(`The command ${timed_out ? 'timed out' : cancelled ? 'was cancelled' : `was killed by ${result.signal}`}.`);
  }
}

async function executeOnTerminal(rig: Rig, { command, argv, cwd, env, user }: ActionInput<'exec'>): Promise<void> {
  const signal = interruption();
  const { pty, status } = await runOnTerminal(rig, { command, argv, cwd, env, user }, { signal });
  if (status === undefined) remark(`It runs on. To attach again, run \`rigyard shell ${rig.id} --pty ${pty}\`.`);
  signal.throwIfAborted();
  process.exitCode = status;
}

/** Runs a command in a rig that is open, as `exec` does. */
export async function executeIn(yard: Rigyard, rig: Rig, input: ActionInput<'exec'>, flags: ExecFlags): Promise<void> {
  if (flags.tty) return executeOnTerminal(rig, input);
  const name = await personToPrompt(yard, flags);
  await execute(rig, input, { json: flags.json, name, advice: adviceFor(rig), signal: interruption() });
}

async function copyResults(rig: Rig, copies: string[], signal: AbortSignal): Promise<void> {
  for (const copy of copies) {
    const { copyOut } = await import('../copy.js');
    const [from = '', ...to] = copy.split(':');
    await copyOut(rig, from, to.join(':') || '.', signal).catch((error: unknown) => {
      signal.throwIfAborted();
      remark(`--copy-out ${from}: ${messageOf(error)}`);
      process.exitCode ||= OWN_FAILURE;
    });
  }
}

export function addRunCommands(program: Command): void {
  const run = program
    .command('run')
    .description('run a command in a new rig, and throw the rig away')
    .argument('<command...>')
    .passThroughOptions()
    .option(
      '--copy-out <path[:dest]>',
      'afterwards, copy this file or folder out of the rig, to dest or to the current folder (repeatable)',
      collect,
    )
    .option('--export <file>', 'afterwards, write the replay to this file: .html (plays offline), .cast or .jsonl');
  withCommandFlags(withMachineFlags(run)).action(
    async (argv: string[], flags: CommandFlags & MachineFlags & { copyOut?: string[]; export?: string }) => {
      const input = inputOf(argv, flags);
      const save = flags.export === undefined ? undefined : await prepareExport(flags.export);
      return withYard(async (yard) => {
        const signal = interruption();
        if (save && (await yard.me()).kind !== 'person')
          throw forbidden("--export: a recording is open only to people, and this is an agent's token.");
        const request = { surface: 'terminal', idle: RUN_IDLE, discard: true };
        // The one command gets the variables itself.
        const rig = await openRig(yard, { ...flags, env: undefined }, request, signal);
        try {
          const advice = (rule: string): string => `To allow it, add --allow ${rule}.`;
          await execute(rig, input, { json: flags.json, name: await personToPrompt(yard, flags), advice, signal });
          await copyResults(rig, flags.copyOut ?? [], signal);
        } finally {
          await rig.close().catch((error: unknown) => remark(`${rig.id} was not closed. ${messageOf(error)}`));
          await save?.(yard, { rig: rig.id }).catch((error: unknown) => {
            remark(`--export: ${messageOf(error)}`);
            process.exitCode ||= OWN_FAILURE;
          });
        }
      });
    },
  );

  const exec = program
    .command('exec')
    .description('run a command in a rig')
    .argument('<rig>')
    .argument('<command...>')
    .option('-t, --tty', 'run it on a terminal. Ctrl+] detaches, and leaves it running')
    .option('-i, --interactive', 'changes nothing, since input is always passed on')
    .option('--no-ask', 'never prompt on this terminal, such as to allow a host')
    .showHelpAfterError("Put -- before a command that has options of its own. Add --help to see Rigyard's.");
  withCommandFlags(withSessionFlags(exec)).action((id: string, argv: string[], flags: ExecFlags) => {
    const input = inputOf(argv, flags);
    if (flags.tty && (flags.json || flags.timeout))
      throw invalid('--tty: a command on a terminal takes neither --json nor --timeout.');
    return withYard(async (yard) => {
      await executeIn(yard, await findRig(yard, id), input, flags);
    });
  });
}
