import { setTimeout } from 'node:timers/promises';

/** It only ends a check that hangs. Building an image in an emulated host takes hours on a small machine. */
const CHECK_HOURS = 6;

async function hang() {
  await setTimeout(CHECK_HOURS * 3_600_000, undefined, { ref: false });
  throw new Error(`It took more than ${CHECK_HOURS} hours.`);
}

/** Runs checks, and prints a line for each. */
export class Report {
  passed = 0;
  failed = 0;
  skipped = 0;

  /** Each check builds on those before it, so a failure skips the rest. Gives whether all passed. */
  async row(row: string, checks, state) {
    let ok = true;
    for (const [name, check] of Object.entries(checks)) {
      if (!ok) {
        this.skipped++;
        console.log(`skipped ${row}: ${name}`);
        continue;
      }
      const began = performance.now();
      const line = () => `${row}: ${name} (${Math.round((performance.now() - began) / 1000)} s)`;
      try {
        await Promise.race([check(state), hang()]);
        this.passed++;
        console.log(`ok      ${line()}`);
      } catch (error) {
        ok = false;
        this.failed++;
        console.log(`FAILED  ${line()}`);
        console.log(error);
      }
    }
    return ok;
  }

  totals() {
    return `${this.passed} passed, ${this.failed} failed, ${this.skipped} skipped`;
  }
}
