import { type CheckpointInfo, replacesMachine } from '../protocol/checkpoints.js';
import { RigyardError } from '../protocol/errors.js';
import type { ActionOutput } from './actions.js';
import type { Abortable } from './endpoint.js';

export interface Bisection {
  /** Null if the command passes at the latest step. */
  first_failing: CheckpointInfo | null;
  /** The step before that one. Null if the command fails at the oldest step too. */
  last_passing: CheckpointInfo | null;
  /** How the command ended at the first failing step, and what it printed. If only a change since the latest step makes it fail, how it ends now. */
  failure: ActionOutput<'exec'> | null;
}

export interface BisectOptions extends Abortable {
  onTried?: (step: CheckpointInfo, passes: boolean) => void;
}

/** The steps that led to that one, oldest first. It leaves out those that a rewind has undone. */
function lineTo(steps: readonly CheckpointInfo[], last: string | null): CheckpointInfo[] {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const line: CheckpointInfo[] = [];
  for (let step = byId.get(last ?? ''); step; step = byId.get(step.previous ?? '')) {
    line.unshift(step);
    if (replacesMachine(step.action)) break;
  }
  return line;
}

/**
 * `runAt` runs the command at a step or, for null, on the rig as it is now.
 * @internal
 */
export async function bisect(
  steps: readonly CheckpointInfo[],
  last: string | null,
  runAt: (step: CheckpointInfo | null) => Promise<ActionOutput<'exec'>>,
  onTried: BisectOptions['onTried'],
): Promise<Bisection> {
  const line = lineTo(steps, last);
  if (line.length === 0) throw new RigyardError('not_found', 'This rig has no steps to search.');
  let passing = -1;
  let failing = line.length;
  let failure: Bisection['failure'] = null;
  // The latest step is tried first: if the command passes there, nothing is left to find.
  for (let next = failing - 1; failing - passing > 1; next = Math.floor((passing + failing) / 2)) {
    const step = line[next] as CheckpointInfo;
    const outcome = await runAt(step);
    const passes = outcome.exit_code === 0;
    onTried?.(step, passes);
    if (passes) passing = next;
    else {
      failing = next;
      failure = outcome;
    }
  }
  if (!failure) {
    // No step holds what was typed since, or a change that has only just ended.
    const now = await runAt(null);
    if (now.exit_code !== 0) failure = now;
  }
  return { first_failing: line[failing] ?? null, last_passing: line[passing] ?? null, failure };
}
