import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import { basename } from 'node:path';
import type { Rig } from '../../client/rig.js';
import type { Rigyard } from '../../client/rigyard.js';
import type { CodingAgent } from '../../plugin/coding-agent.js';
import { invalid } from '../../protocol/errors.js';
import { USUAL_USER } from '../../protocol/guest-services.js';
import { DEFAULT_SLOT, type RigInfo } from '../../protocol/rig.js';
import { requireRight } from '../../protocol/rights.js';
import { type MachineFlags, openRig } from '../opening.js';
import { remark } from '../output.js';
import { hasTerminal } from '../prompt.js';
import { install, installedCheckpoint } from './install.js';
import type { ModelAccess } from './model-access.js';

/** An agent's own process takes several hundred megabytes, beside the project's tools. */
const USUAL_MEMORY = '2GB';

export interface RigFlags extends MachineFlags {
  conversation?: string;
  slot?: string;
  steps?: boolean;
}

/** The same for the same person, agent and project, so that the command finds its rig again. */
function conversationOf(person: string, agent: CodingAgent, { worktree, repository, ref }: RigFlags): string {
  const project = worktree ?? repository ?? '';
  const hash = createHash('sha256').update(JSON.stringify([person, hostname(), project, ref]));
  return `${agent.name}-${basename(project)
    .replaceAll(/[^\w.-]+/g, '-')
    .slice(0, 60)}-${hash.digest('hex').slice(0, 8)}`;
}

async function openNew(yard: Rigyard, agent: CodingAgent, given: RigFlags, signal: AbortSignal): Promise<Rig> {
  const flags = { ...given, memory: given.memory ?? USUAL_MEMORY };
  const from_checkpoint = await installedCheckpoint(yard, agent, flags, signal);
  const { conversation, slot, steps } = flags;
  const lasting = from_checkpoint !== undefined;
  const request = { surface: 'terminal', agent: agent.name, user: USUAL_USER, conversation, slot, lasting };
  // The checkpoint has the image already.
  const machine = lasting ? { image: undefined, fresh: undefined } : {};
  const rig = await openRig(
    yard,
    { ...flags, ...machine, ask: flags.ask ?? (hasTerminal() || undefined) },
    { ...request, from_checkpoint, steps: steps === false ? false : undefined },
    signal,
  );
  if (lasting) return rig;
  remark('This backend cannot save a machine, so the rig has no undo, and closes when it is idle or the server stops.');
  await install(rig, agent, signal).catch(async (error: unknown) => {
    await Promise.allSettled([rig.close({ discard: true })]);
    throw error;
  });
  return rig;
}

/** Gives the rig what this run of the command grants. What only an open can set must not differ. */
async function rejoin(rig: Rig, info: RigInfo, flags: RigFlags, signal: AbortSignal): Promise<void> {
  const fix = `Take its work with \`rigyard carry-back ${rig.id} --apply\` and close it, or add --slot NAME for a second rig.`;
  if (flags.fresh) throw invalid(`--fresh: this folder has the rig ${rig.id} already. ${fix}`);
  await rig.ready({ signal });
  const { allow, host_ports } = await rig.egress();
  const closed = flags.hostPort?.find((port) => !host_ports.includes(port));
  if (closed) throw invalid(`${rig.id} was opened without port ${closed} of this machine, which it now needs. ${fix}`);
  const add = flags.allow?.filter((rule) => !allow.includes(rule)) ?? [];
  if (add.length > 0) await rig.changeEgress({ add });
  if (flags.env) remark(`${info.id} is open already, so only an agent that starts now gets --env.`);
  const fixed = ['memory', 'cpus', 'lifetime', 'label', 'backend', 'image', 'user', 'include'] as const;
  const named = fixed.filter((name) => flags[name] !== undefined).map((name) => `--${name}`);
  if (named.length > 0) remark(`${info.id} is open already, so it keeps its own ${named.join(', ')}.`);
}

/** The agent's rig for that project, with the agent installed and its keys bound. It is opened if there is none. */
export async function openAgentRig(
  yard: Rigyard,
  agent: CodingAgent,
  access: ModelAccess,
  given: RigFlags,
  signal: AbortSignal,
): Promise<{ rig: Rig; isNew: boolean }> {
  const [me, rigs] = await Promise.all([yard.me(), yard.rigs()]);
  requireRight(me, 'run_agents');
  const flags = {
    ...given,
    conversation: given.conversation?.trim() ?? me.conversation ?? conversationOf(me.name, agent, given),
    allow: [...access.allow, ...(given.allow ?? [])],
    hostPort: [...access.hostPorts, ...(given.hostPort ?? [])],
  };
  const found = rigs.find(
    (rig) =>
      rig.workspace === me.workspace &&
      rig.conversation === flags.conversation &&
      rig.slot === (flags.slot?.trim() ?? DEFAULT_SLOT) &&
      rig.agent === agent.name &&
      rig.opened_by.name === me.name &&
      rig.close_reason === null,
  );
  // The browser and the desktop of an earlier agent here would be this one's too, with their logins.
  const isLeftOver = ({ conversation, opened_by, private: isPrivate }: RigInfo): boolean =>
    isPrivate &&
    conversation === flags.conversation &&
    opened_by.person === me.name &&
    opened_by.name.startsWith(`${agent.name} in `) &&
    !rigs.some(({ id }) => opened_by.name.endsWith(id));
  await Promise.all(rigs.filter(isLeftOver).map(({ id }) => yard.rig(id).close()));
  const rig = found ? yard.rig(found.id) : await openNew(yard, agent, flags, signal);
  if (found) await rejoin(rig, found, flags, signal);
  for (const { name, ...secret } of access.keys) await rig.setSecret(name, secret);
  return { rig, isNew: !found };
}
