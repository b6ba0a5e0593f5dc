export interface Figure {
  name: string;
  measured: string;
  goal: string;
  met: boolean;
}

type Work = (round: number) => Promise<unknown>;

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Times two things turn by turn, so that whatever else the host does weighs on both. */
export async function inTurns(rounds: number, ...works: [Work, Work]): Promise<[number[], number[]]> {
  const times: [number[], number[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    for (const side of round % 2 ? ([0, 1] as const) : ([1, 0] as const))
      times[side].push(await timeMs(() => works[side](round)));
  }
  return times;
}

export function ratio(
  name: string,
  [a, b]: [number, number],
  unit: string,
  goal?: { most: number } | { least: number },
): Figure {
  const shown = (value: number): string => `${value.toFixed(value < 10 ? 1 : 0)} ${unit}`;
  const measured = `${(a / b).toFixed(a / b < 2 ? 2 : 1)}x (${shown(a)} / ${shown(b)})`;
  if (!goal) return { name, measured, goal: 'none', met: true };
  return 'most' in goal
    ? { name, measured, goal: `at most ${goal.most}x`, met: a / b <= goal.most }
    : { name, measured, goal: `at least ${goal.least}x`, met: a / b >= goal.least };
}

export function amount(name: string, value: number, unit: string, most?: number): Figure {
  const goal = most === undefined ? 'none' : `at most ${most} ${unit}`;
  return { name, measured: `${value.toFixed(value < 10 ? 2 : 0)} ${unit}`, goal, met: value <= (most ?? value) };
}
