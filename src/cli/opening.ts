import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Rig } from '../client/rig.js';
import type { Rigyard } from '../client/rigyard.js';
import { type CliFlag, RIG_FLAGS } from '../plugin/commands.js';
import { describeParent } from '../protocol/checkpoints.js';
import { splitRules } from '../protocol/egress.js';
import { invalid } from '../protocol/errors.js';
import { splitLabel } from '../protocol/labels.js';
import type { OpenRequest } from '../protocol/requests.js';
import { ENCLOSURE_WARNINGS, isHostShell } from '../protocol/rig.js';
import { withMirrorPrompt } from './mirror-prompt.js';
import { remark, reportStage } from './output.js';
import { withProgress } from './progress.js';
import { withPrompts, hasTerminal } from './prompt.js';
import { localWorktree } from './session.js';

interface GrantFlags {
  allow?: string[];
  hostPort?: number[];
  forward: boolean;
  image?: string;
  private?: boolean;
}

export interface MachineFlags extends GrantFlags {
  worktree?: string;
  include?: string[];
  repository?: string;
  ref?: string;
  backend?: string;
  memory?: string;
  cpus?: string;
  lifetime?: string;
  label?: string[];
  waitForRoom?: string;
  fresh?: boolean;
  user?: string;
  env?: string[];
  /** True with `--ask`, and false with `--no-ask`. */
  ask?: boolean;
}

/** For a flag that can be repeated. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** For a flag that can be repeated, or given a list. */
export function collectWords(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(/[\s,]+/).filter(Boolean)];
}

export function collectRules(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...splitRules(value)];
}

export function portNumber(text: string): number {
  if (/^\s*\d+\s*$/.test(text) && Number(text) >= 1 && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Expected a port, from 1 to 65535.');
}

export function collectPorts(value: string, earlier: number[] = []): number[] {
  return [...earlier, ...collectWords(value).map(portNumber)];
}

export function optionOf({ flags, description, list }: CliFlag): Option {
  const option = new Option(flags, description);
  return list
    ? option.argParser<string[] | undefined>(option.long === '--allow' ? collectRules : collectWords)
    : option;
}

export function withSessionFlags(command: Command): Command {
  return command
    .option('-u, --user <name>', 'the account to run as, such as user, which has sudo')
    .option('-e, --env <name=value>', "set a variable; a bare name passes the host's value (repeatable)", collect);
}

export function variablesOf(pairs: readonly string[] = []): Record<string, string> | undefined {
  const variables = pairs.map((pair): [string, string] => {
    const [name = '', ...parts] = pair.split('=');
    const value = parts.length > 0 ? parts.join('=') : process.env[name];
    if (value === undefined) throw invalid(`--env: ${name} is not set here. Write ${name}=VALUE.`);
    return [name, value];
  });
  return pairs.length > 0 ? Object.fromEntries(variables) : undefined;
}

/** A label that is given by its name alone gets the value `bare`. */
export function labelsOf<Bare>(typed: readonly string[], bare: Bare): Record<string, string | Bare> {
  return Object.fromEntries(typed.map(splitLabel).map(([name, value]) => [name, value ?? bare]));
}

export function withMachineFlags(command: Command): Command {
  for (const option of RIG_FLAGS.map(optionOf))
    command.addOption(option.long === '--host-port' ? option.argParser<number[] | undefined>(collectPorts) : option);
  return withSessionFlags(command)
    .option('--worktree <dir>', 'copy this folder into the rig', (folder) => resolve(folder))
    .option(
      '--include <path>',
      'copy this path of the worktree even if it looks secret or is ignored (repeatable)',
      collect,
    )
    .option('--repository <url>', 'clone this git repository into the rig')
    .option('--ref <ref>', 'the branch, tag or commit of --repository')
    .option('--memory <size>', 'such as 512MB or 4GB')
    .option('--cpus <count>', 'how many processors a virtual machine has')
    .option('--lifetime <time>', "close it after this long, such as 10m, if that is sooner than the server's limit")
    .option('--label <name=value>', 'a label by which `ls --label` finds it (repeatable)', collect)
    .option('--wait-for-room <time>', 'wait this long if the memory budget or a quota has no room for it')
    .option('--fresh', "start from the image, and not from the workspace's starting point")
    .option('--ask', 'when a program needs a host that is not allowed, hold its connection and ask a person')
    .option('--no-ask', 'never prompt on this terminal, such as to allow a host');
}

/** The name of the person at this terminal, if asks may be put to them. */
export async function personToPrompt(yard: Rigyard, { ask }: { ask?: boolean }): Promise<string | undefined> {
  const me = ask !== false && hasTerminal() ? await yard.me() : undefined;
  return me?.kind === 'person' ? me.name : undefined;
}

/** Whether the server is this home's, and the caller is its owner. */
async function isOwnServer(yard: Rigyard): Promise<boolean> {
  return (await import('../main/connection.js')).readsFoldersItself(yard);
}

/** Opens a rig as the flags say, and waits until it is ready. A folder that the server cannot read is uploaded. */
export function openRig(yard: Rigyard, flags: MachineFlags, more: OpenRequest, signal: AbortSignal): Promise<Rig> {
  const mayAsk = async (): Promise<boolean> => flags.ask !== false && (await isOwnServer(yard));
  return withMirrorPrompt({ mayAsk, signal }, () => openOnce(yard, flags, more, signal));
}

async function openOnce(yard: Rigyard, flags: MachineFlags, more: OpenRequest, signal: AbortSignal): Promise<Rig> {
  const { worktree, repository, ref, backend, memory, fresh, allow, hostPort, forward, image } = flags;
  if (image !== undefined)
    await withProgress('getting the image', () => yard.images().ensure(image, { signal, onStage: remark }));
  const uploads = worktree && !(await isOwnServer(yard));
  const local = uploads ? await localWorktree(worktree) : undefined;
  const source: Partial<OpenRequest> = local
    ? {
        ...(await (await import('../main/local.js')).uploadFields(yard, local)),
        // A large folder takes long to scan, and the rig is not in use meanwhile.
        idle: more.idle && '10m',
      }
    : { worktree };
  const request = {
    ...more,
    ...source,
    user: flags.user ?? more.user,
    env: { ...more.env, ...variablesOf(flags.env) },
    include: flags.include,
    repository,
    ref,
    backend,
    image,
    memory,
    cpus: flags.cpus,
    lifetime: flags.lifetime,
    labels: flags.label && labelsOf(flags.label, ''),
    wait_for_room: flags.waitForRoom,
    fresh,
    allow,
    host_ports: hostPort,
    ask_on_refusal: flags.ask,
    forward_ports: forward,
    private: flags.private,
  };
  const started = await yard.start(request, { signal });
  const rig = yard.rig(started.id);
  try {
    const name = started.enclosure === 'none' ? await personToPrompt(yard, flags) : undefined;
    const info = await (name
      ? withPrompts(rig, { name, signal }, () => rig.ready({ signal }))
      : withProgress('waiting for the rig', () => rig.ready({ signal, onStage: reportStage })));
    const uploaded =
      local && info.local_worktree === local.folder
        ? await withProgress('copying the worktree', () => local.upload(rig, signal))
        : [];
    if (info.parent?.starting_point) remark(`This rig is ${describeParent(info.parent)}.`);
    for (const note of [...info.notes, ...uploaded]) remark(note);
    if (isHostShell(info)) remark(`This rig is ${ENCLOSURE_WARNINGS.none}.`);
    return rig;
  } catch (error) {
    // Without a conversation, no one could find it again.
    if (!more.conversation) await Promise.allSettled([rig.close({ discard: true })]);
    throw error;
  }
}
