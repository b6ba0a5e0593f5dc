import fc from 'fast-check';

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

/** Those bytes with a few changed, and perhaps cut short. */
export const damaged = (bytes) =>
  fc
    .tuple(fc.array(fc.tuple(fc.nat(bytes.length - 1), fc.nat(255)), { maxLength: 6 }), fc.nat(2 * bytes.length))
    .map(([edits, length]) => {
      const copy = Buffer.from(bytes);
      for (const [at, value] of edits) copy[at] = value;
      return copy.subarray(0, length);
    });
