export interface Figure {
  name: string;
  measured: string;
  goal: string;
  met: boolean;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function ratio(
  name: string,
  [a, b]: [number, number],
  unit: string,
  goal?: { most: number } | { least: number },
): Figure {
  const measured = `${(a / b).toFixed(a / b < 2 ? 2 : 1)}x (${a.toFixed(0)} ${unit} / ${b.toFixed(0)} ${unit})`;
  if (!goal) return { name, measured, goal: 'none', met: true };
  return 'most' in goal
    ? { name, measured, goal: `at most ${goal.most}x`, met: a / b <= goal.most }
    : { name, measured, goal: `at least ${goal.least}x`, met: a / b >= goal.least };
}
