const { RIGYARD_TEST_RUNS: runs, RIGYARD_TEST_SEED: seed } = process.env;

/** For a test that takes its number of runs from `seeded`. */
export const UNHURRIED = runs ? { timeout: 0 } : {};

/**
 * Settings for fast-check: the same few runs every time, or RIGYARD_TEST_RUNS of them from a new seed. A failure prints
 * its seed, and RIGYARD_TEST_SEED repeats it.
 */
export function seeded(quickRuns: number) {
  return { numRuns: Number(runs ?? quickRuns), seed: Number(seed ?? (runs ? Date.now() % 2 ** 31 : 1)) };
}
