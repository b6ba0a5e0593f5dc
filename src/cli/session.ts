import { constants } from 'node:os';
import type { Rig } from '../client/rig.js';
import type { Rigyard } from '../client/rigyard.js';
import { stopSignal } from '../main/stop-signal.js';
import { invalid, RigyardError } from '../protocol/errors.js';
import { type RescueInfo, rigOfRescue } from '../protocol/rescues.js';
import type { RigInfo } from '../protocol/rig.js';
import type { LocalWorktree } from '../surfaces/shared/project/local-worktree.js';
import { remark } from './output.js';

/** `run` and `exec` exit with their command's status, so a failure of Rigyard's own needs one that commands do not use. */
export const OWN_FAILURE = 125;

/** Runs a command against the server, which is started if need be. */
export async function withYard<T>(work: (yard: Rigyard) => Promise<T>): Promise<T> {
  const { connect } = await import('../main/connection.js');
  using connection = await connect(remark);
  return await work(connection.yard);
}

export const WHOLE_ID = /^rig_[0-9a-f]{16}$/;

/** An id, or its start, can be typed in any letter case and without its prefix. */
export function withPrefix(prefix: string, typed: string): string {
  const id = typed.trim().toLowerCase();
  return id.startsWith(prefix) ? id : prefix + id;
}

/** A rig by its id or, if it is live or among `others`, by the start of its id. */
export async function findRig(yard: Rigyard, typed: string, others: readonly string[] = []): Promise<Rig> {
  const id = withPrefix('rig_', typed);
  if (WHOLE_ID.test(id)) return yard.rig(id);
  const known = new Set([...(await yard.rigs()).map((each) => each.id), ...others]);
  const [found, other] = [...known].filter((each) => id !== 'rig_' && each.startsWith(id));
  const kind = others.length > 0 ? 'rig, live or with saved work, whose id starts with' : 'live rig';
  if (!found) throw new RigyardError('not_found', `There is no ${kind} "${typed}". \`rigyard ls\` lists them.`);
  if (other) throw invalid(`"${typed}" could be ${found} or ${other}. Give more of the id.`);
  return yard.rig(found);
}

/** The same, for a rig whose work was saved too, or for one of its rescues. */
export async function findWork(
  yard: Rigyard,
  typed: string,
): Promise<{ rig: Rig; rescue?: string; info: RigInfo | RescueInfo }> {
  const rescues = await yard.rescues();
  const start = rigOfRescue(typed.trim());
  const rig = await findRig(
    yard,
    start,
    rescues.map((each) => each.rig),
  );
  const rescue = start === typed.trim() ? undefined : rig.id + typed.trim().slice(start.length);
  return { rig, rescue, info: rescues.find((each) => each.rig === rig.id) ?? (await rig.info()) };
}

export function withRig<T>(typed: string, work: (rig: Rig) => Promise<T>): Promise<T> {
  return withYard(async (yard) => work(await findRig(yard, typed)));
}

/** The status that a shell gives for a process that a signal ended. */
export function statusOfSignal(signal: string | null): number {
  return 128 + (constants.signals[signal as NodeJS.Signals] ?? constants.signals.SIGKILL);
}

export class Interrupted extends Error {}

/** Aborts when this process is asked to end, so that a command can tidy up first. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  void stopSignal().then((signal) => controller.abort(new Interrupted(signal)));
  return controller.signal;
}

/** A folder that the server cannot read, with this process to do the host's side of the work. */
export async function localWorktree(folder: string): Promise<LocalWorktree> {
  return (await import('../main/local.js')).localFolder(folder);
}
