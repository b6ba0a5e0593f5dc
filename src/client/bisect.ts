import { type CheckpointInfo, replacesMachine } from '../protocol/checkpoints.js';
import { RigyardError } from '../protocol/errors.js';
import type { Abortable } from './endpoint.js';

export interface Bisection {
  /** Null if the command passes at the latest step. */
  first_failing: CheckpointInfo | null;
  /** The step before that one. Null if the command fails at the oldest step too. */
  last_passing: CheckpointInfo | null;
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

/** @internal */
export async function bisect(
  steps: readonly CheckpointInfo[],
  last: string | null,
  passesAt: (step: CheckpointInfo) => Promise<boolean>,
  onTried: BisectOptions['onTried'],
): Promise<Bisection> {
  const line = lineTo(steps, last);
  if (line.length === 0) throw new RigyardError('not_found', 'This rig has no steps to search.');
  let passing = -1;
  let failing = line.length;
  // The latest step is tried first: if the command passes there, nothing is left to find.
  for (let next = failing - 1; failing - passing > 1; next = Math.floor((passing + failing) / 2)) {
    const step = line[next] as CheckpointInfo;
    const passes = await passesAt(step);
    onTried?.(step, passes);
    if (passes) passing = next;
    else failing = next;
  }
  return { first_failing: line[failing] ?? null, last_passing: line[passing] ?? null };
}
