import { createHash } from 'node:crypto';
import type { ActionInput } from '../../client/actions.js';
import type { Rig } from '../../client/rig.js';
import type { Rigyard } from '../../client/rigyard.js';
import { VERSION } from '../../main/version.js';
import type { CodingAgent } from '../../plugin/coding-agent.js';
import { USUAL_USER } from '../../protocol/guest-services.js';
import { type MachineFlags, openRig } from '../opening.js';
import { remark } from '../output.js';
import { withProgress } from '../progress.js';
import { runStep } from './run-step.js';

/** After this long, the next new folder gets the agent's latest version. */
const KEPT_FOR = '14d';
const REGISTRY = 'npm';
const NPM_CACHE = '/var/tmp/rigyard-npm-';

/** Installs the agent in that rig, which reaches the registry only for as long as that takes. */
export async function install(rig: Rig, agent: CodingAgent, signal: AbortSignal): Promise<void> {
  const isAllowed = (await rig.egress()).allow.includes(REGISTRY);
  const env = { npm_config_audit: 'false', npm_config_fund: 'false', npm_config_update_notifier: 'false' };
  const scripts = agent.installScripts === false ? ['--ignore-scripts'] : [];
  const failure = `${agent.package} could not be installed.`;
  const run = (user: string, command: ActionInput<'exec'>): Promise<void> =>
    runStep(
      rig,
      { ...command, user, cwd: '/', env: { ...env, npm_config_cache: NPM_CACHE + user } },
      { failure, signal },
    );
  if (!isAllowed) await rig.changeEgress({ add: [REGISTRY] });
  try {
    await withProgress(`installing ${agent.package}`, async () => {
      await run('root', { argv: ['npm', 'install', '--global', ...scripts, '--', agent.package] });
      if (agent.afterInstall) await run(USUAL_USER, { command: agent.afterInstall });
    });
  } finally {
    if (!isAllowed) await rig.changeEgress({ remove: [REGISTRY] });
  }
  await run('root', { command: `rm -rf ${NPM_CACHE}*` });
}

/**
 * Gives the id of a kept checkpoint that has the agent installed, and makes one if need be. It holds no project and no
 * key. Gives undefined on a backend that cannot save a machine.
 */
export async function installedCheckpoint(
  yard: Rigyard,
  agent: CodingAgent,
  { backend, memory, cpus, image, fresh, ask, waitForRoom }: MachineFlags,
  signal: AbortSignal,
): Promise<string | undefined> {
  const recipe = JSON.stringify([VERSION, agent.package, backend, memory, cpus, image]);
  const name = `${agent.name}-${createHash('sha256').update(recipe).digest('hex').slice(0, 8)}`;
  const [me, checkpoints] = await Promise.all([yard.me(), yard.checkpoints()]);
  const earlier = checkpoints.filter(
    (each) => each.name === name && each.kept_by?.name === me.name && each.workspace === me.workspace,
  );
  if (earlier.length > 0 && !fresh) return earlier.at(-1)?.id;

  const machine = {
    backend,
    memory,
    cpus,
    image,
    fresh,
    waitForRoom,
    ask: ask && undefined,
    private: true,
    forward: false,
  };
  await using rig = await openRig(yard, machine, { surface: 'terminal', discard: true, idle: '1m' }, signal);
  if (!(await rig.info()).can_fork) return undefined;
  remark(`Installing ${agent.package}, once for all your folders.`);
  await install(rig, agent, signal);
  const { id } = await withProgress('saving the machine', () => rig.checkpoint(name, { signal }));
  await yard.checkpoint(id).keep({ expires_in: KEPT_FOR });
  await Promise.allSettled(earlier.map((each) => yard.checkpoint(each.id).remove()));
  return id;
}
