/** What one round of the work below takes on the modest server for which the time limits were chosen. */
const USUAL_ROUND_MS = 1;
/** The limits have this much slack, so they stay as they are on a host that is slower by less. */
const SLACK = 3;
const MAX_SLOWNESS = 30;
const MAX_ROUNDS = 20;

function timeOneRound(): number {
  const sample = Array.from({ length: 1000 }, (_, index) => ({ name: `item ${index}`, share: index / 7 }));
  const start = performance.now();
  JSON.parse(JSON.stringify(sample));
  return performance.now() - start;
}

/**
 * How many times slower than usual the processor is: about 10 on a host that is itself emulated. The fastest round counts,
 * and a round is shorter than a time slice, so other programs on the host do not change the result.
 */
export function measureSlowness(timeRound: () => number = timeOneRound): number {
  let least = MAX_SLOWNESS;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    least = Math.min(least, timeRound() / USUAL_ROUND_MS);
    if (least < SLACK) return 1;
  }
  return Math.ceil(least);
}

let slowness: number | undefined;

/** A time limit for work on this host, stretched by the slowness that the host shows. */
export function atHostSpeed(ms: number): number {
  return ms * (slowness ??= measureSlowness());
}
