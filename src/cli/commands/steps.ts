import type { Command } from 'commander';
import type { Bisection } from '../../client/bisect.js';
import type { Rig } from '../../client/rig.js';
import { describeFacts } from '../../events/describe.js';
import { AGENT_PTY } from '../../protocol/agents.js';
import type { CheckpointInfo } from '../../protocol/checkpoints.js';
import { addCommand } from '../command-tree.js';
import { collect } from '../opening.js';
import { type JsonFlag, print, printJson, printResult, printTable, remark } from '../output.js';
import { withProgress } from '../progress.js';
import { interruption, withRig } from '../session.js';
import { type CommandFlags, inputOf } from './run.js';

const MAX_ACTION_CHARS = 100;
const FAILURE_LINES = 10;

/** Gives a function that says what the action before a step did, such as `exec npm install`. */
async function describerOf(rig: Rig): Promise<(step: CheckpointInfo) => string> {
  const actions = new Map<string | null, string>();
  const beforeRewind = new Set<string>();
  let prompt = '';
  for await (const { type, data } of rig.history()) {
    if (type === 'ActionStarted' && data.action === 'pty_start' && data.input.pty === AGENT_PTY)
      actions.set(data.action_id, "the agent's launch");
    else if (type === 'ActionStarted' && data.mutates)
      actions.set(data.action_id, `${data.action} ${describeFacts(data.input)}`);
    if (type === 'StepSaved' && data.before_rewind) beforeRewind.add(data.checkpoint_id);
    if (type !== 'GuestReported') continue;
    if (data.kind === 'prompt') prompt = data.text.replaceAll(/\s+/g, ' ');
    actions.set(data.report_id, data.kind === 'started' ? "the agent's start" : `the turn "${prompt}"`);
  }
  return ({ id, action_id }) => {
    const action = actions.get(action_id)?.slice(0, MAX_ACTION_CHARS).trim() ?? 'no action';
    return beforeRewind.has(id) ? `${action} (saved before a rewind)` : action;
  };
}

function describeFailure({ exit_code, stdout, stderr }: NonNullable<Bisection['failure']>): string {
  const tails = [stdout, stderr].flatMap((text) =>
    text.trim() ? text.trimEnd().split(/\r?\n/).slice(-FAILURE_LINES) : [],
  );
  const ending = exit_code === null ? 'it does not finish' : `it exits with ${exit_code}`;
  return [`There ${ending}.`, ...tails.map((line) => `  ${line.replaceAll('\t', '  ')}`)].join('\n');
}

async function describeBisection(
  rig: Rig,
  { first_failing: failing, last_passing: passing, failure }: Bisection,
): Promise<string> {
  if (!failure) return `The command passes now, and at the latest step, ${passing?.name}.`;
  const where = failing
    ? `${failing.name} (${failing.id}), which followed: ${(await describerOf(rig))(failing)}`
    : "the rig's present state, which no step holds yet.";
  const first = `${where}\n${describeFailure(failure)}`;
  if (!passing) return `The command fails already at the oldest step, ${first}`;
  return `The command first fails at ${first}\nIt passes at ${passing.name}. To go back there, run: rigyard rewind ${rig.id} ${passing.name}`;
}

export function addStepCommands(program: Command): void {
  addCommand(program, 'steps', 'list the checkpoints that the server has taken of a rig by itself')
    .argument('<rig>')
    .action((id: string, { json }: JsonFlag) =>
      withRig(id, async (rig) => {
        const [checkpoints, { last_step, takes_steps }] = await Promise.all([rig.steps(), rig.info()]);
        if (json) return printJson({ checkpoints });
        const columns = {
          STEP: ({ id: each, name }: CheckpointInfo) => (each === last_step ? `${name} *` : name),
          MADE: ({ made_at }: CheckpointInfo) => made_at,
          AFTER: await describerOf(rig),
        };
        const none = takes_steps
          ? 'This rig has no steps yet.'
          : "This rig takes no steps. Lasting rigs and agents' rigs do, on a backend that can save a machine.";
        await printTable(checkpoints, columns, none);
      }),
    );

  addCommand(program, 'undo', 'return a rig to the step before its last change')
    .argument('<rig>')
    .action((id: string, flags: JsonFlag) =>
      withRig(id, async (rig) => {
        const info = await withProgress('undoing', () => rig.undo({ signal: interruption() }));
        await printResult(flags, info, info.text);
        const step = flags.json ? undefined : (await rig.steps()).find((each) => each.id === info.last_step);
        if (step) await print(`"${step.name}" followed: ${(await describerOf(rig))(step)}`);
      }),
    );

  addCommand(
    program,
    'bisect',
    'find the first step after which a command fails. It runs in forks, and the rig stays as it is',
  )
    .argument('<rig>')
    .argument('<command...>')
    .option('--cwd <dir>', 'the folder to run in')
    .option('-e, --env <name=value>', "set a variable; a bare name passes the host's value (repeatable)", collect)
    .option('--timeout <time>', 'count the command as failed after this long, such as 90s')
    .action((id: string, argv: string[], flags: CommandFlags) => {
      const { argv: _argv, ...fields } = inputOf(argv, flags);
      return withRig(id, async (rig) => {
        const onTried = ({ name }: CheckpointInfo, passes: boolean): void =>
          remark(`${name}: ${passes ? 'passes' : 'fails'}`);
        const found = await rig.bisect(argv, { ...fields, onTried, signal: interruption() });
        await printResult(flags, found, await describeBisection(rig, found));
      });
    });
}
