import { realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname } from 'node:path';
import type { Rig } from '../../client/rig.js';
import type { Rigyard } from '../../client/rigyard.js';
import type { CodingAgent } from '../../plugin/coding-agent.js';
import { AbortScope } from '../../protocol/abort.js';
import { AGENT_PTY } from '../../protocol/agents.js';
import { invalid } from '../../protocol/errors.js';
import { terminalSize } from '../attach.js';
import { execute } from '../commands/run.js';
import { carryBack } from '../commands/worktree.js';
import { variablesOf } from '../opening.js';
import { remark } from '../output.js';
import { hasTerminal } from '../prompt.js';
import { interruption, withYard } from '../session.js';
import { attend, remarkOnAsks } from './attend.js';
import { findAgent } from './find-agent.js';
import { followFolder, syncFolder } from './folder-sync.js';
import { reviewChanges } from './leave.js';
import { modelAccessOf } from './model-access.js';
import { openAgentRig, type RigFlags } from './open-agent-rig.js';
import { setUpAgent } from './set-up.js';

export interface AgentFlags extends RigFlags {
  sync: boolean;
  apply?: boolean;
}

interface Run {
  yard: Rigyard;
  rig: Rig;
  agent: CodingAgent;
  args: string[];
  env: Record<string, string>;
  flags: AgentFlags;
  signal: AbortSignal;
}

/** The folder to copy. A home or the root is taken only if it is named. */
function folderOf({ worktree, repository }: AgentFlags): string | undefined {
  if (worktree !== undefined) {
    if (statSync(worktree, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(worktree);
    throw invalid(`--worktree: there is no folder ${worktree}.`);
  }
  if (repository !== undefined) return undefined;
  const here = realpathSync(process.cwd());
  if (here !== dirname(here) && !`${homedir()}/`.startsWith(`${here}/`)) return here;
  throw invalid(`This would copy all of ${here} into the rig. Run it in a project's folder, or add --worktree DIR.`);
}

async function isRunning(rig: Rig, signal: AbortSignal): Promise<boolean> {
  const { terminals, warning } = await rig.act({ action: 'pty_list' }, { signal });
  if (warning) remark(warning);
  return terminals.some(({ pty, exit }) => pty === AGENT_PTY && !exit);
}

async function runHeadless({ rig, agent, args, env, signal }: Run): Promise<void> {
  const command = await setUpAgent(rig, agent, env, signal);
  const advice = (rule: string): string => `To allow it, add --allow ${rule}.`;
  using running = new AbortScope(signal);
  remarkOnAsks(rig, running.signal).catch(() => {});
  await execute(
    rig,
    { argv: [...command.argv, ...args], env: command.env },
    { name: undefined, advice, signal },
  ).finally(() => running.abort(undefined));
}

async function runAttached({ yard, rig, agent, args, env, flags, signal }: Run): Promise<void> {
  if (!(await isRunning(rig, signal))) {
    const command = await setUpAgent(rig, agent, env, signal);
    const start = { argv: [...command.argv, ...args], env: command.env, ...terminalSize(), await_viewer: true };
    await rig.act({ action: 'pty_start', pty: AGENT_PTY, ...start }, { signal });
  } else if (args.length > 0) {
    throw invalid(
      `${agent.name} is running in ${rig.id} already, so it cannot take arguments. Attach without them, or add --slot NAME for a second rig.`,
    );
  }
  const undo = (await rig.info()).can_fork ? ` To undo a turn, run: rigyard undo ${rig.id}` : '';
  remark(`${agent.name} runs in ${rig.id}. Ctrl+] detaches.${undo}`);
  const status = await attend(yard, rig, { showsAsks: flags.ask !== false, signal });
  const without = args.length > 0 ? `, without the arguments for ${agent.name}` : '';
  if (status === undefined) remark(`${agent.name} runs on in ${rig.id}. To attach, run the same command${without}.`);
  process.exitCode = status;
}

export async function runAgent(name: string, args: string[], given: AgentFlags): Promise<void> {
  const agent = await findAgent(name);
  const isAttached = hasTerminal() && process.stdout.isTTY;
  if (!isAttached && args.length === 0)
    throw invalid(
      `There is no terminal here, so ${agent.name} needs arguments with which it runs headless. Put them after --.`,
    );
  const flags = { ...given, worktree: folderOf(given) };
  const access = modelAccessOf(agent, process.env);
  const env = { ...access.env, ...variablesOf(flags.env) };
  const passed = access.keys.find((key) => key.name in env);
  if (passed)
    throw invalid(
      `--env: this would put the real ${passed.name} into the rig. Leave it out: the agent can use that key all the same.`,
    );

  await withYard(async (yard) => {
    const signal = interruption();
    const { rig, isNew } = await openAgentRig(yard, agent, access, flags, signal);
    const run = { yard, rig, agent, args, env, flags, signal };
    const { worktree: folder } = flags;
    const synced = flags.sync ? folder : undefined;
    if (synced !== undefined && !isNew) await syncFolder(rig, synced, signal);
    if (isAttached) {
      await using _following = synced === undefined ? undefined : await followFolder(rig, synced, signal);
      await runAttached(run);
    } else await runHeadless(run);
    signal.throwIfAborted();
    const mayAsk = isAttached && flags.ask !== false;
    if (!flags.apply && !(await reviewChanges(rig, { folder, mayAsk, signal }))) return;
    const hasConflicts = await carryBack(rig.id, undefined, { diff: '-', apply: true });
    // The rig then has the merged files too. With conflicts, that waits until the person has resolved them.
    if (synced !== undefined && !hasConflicts) await syncFolder(rig, synced, signal);
  });
}
