import type { Reporter, TestModule } from 'vitest/node';

/** Ends the output with one plain line, for logs that lose their colours. */
export default class Totals implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]) {
    const count = (state) => modules.flatMap((module) => [...module.children.allTests(state)]).length;
    console.log(`${count('passed')} passed, ${count('failed')} failed, ${count('skipped')} skipped`);
  }
}
