import { setTimeout as sleep } from 'node:timers/promises';
import { Script } from 'node:vm';
import { MAX_VALUE_CHARS } from '../../shared/picture/measures.js';
import { unlessAborted } from '../../../plugin/guest-side.js';
import { Fault, orDialog } from '../fault.js';
import { outlineOf } from './outlines.js';
import { andSettle } from './settle.js';
import type { Steps } from './steps.js';
import { findAll } from './targets.js';
import { unlessGone } from './visit.js';

const EVALUATE_MS = 10_000;
const WAIT_MS = 30_000;
const POLL_MS = 50;
const MAX_SPLITS = 100;
/** How a function starts, and also one that calls itself. */
const FUNCTION = /^[\s(]*(async\b|function\b|[^=]*=>)/;

function parses(source: string): boolean {
  try {
    return Boolean(new Script(source));
  } catch {
    return false;
  }
}

/** Models write an expression, a function, statements, or a body with `return`. This gives a function for each. */
function asFunction(source: string): string {
  const expression = `async () => (${source.replace(/;\s*$/, '')}\n)`;
  if (parses(expression))
    return FUNCTION.test(source)
      ? `async () => [await (${expression})()].map((each) => (typeof each === 'function' ? each() : each))[0]`
      : expression;
  // The last statement gives the value. A page may forbid `eval`, which would find it.
  const starts = [...source.matchAll(/[;\n]/g)]
    .map(({ index }) => index + 1)
    .slice(-MAX_SPLITS)
    .toReversed();
  const returning = (at: number): string =>
    `async () => {${source.slice(0, at)}\nreturn (${source.slice(at).replace(/;\s*$/, '')}\n)}`;
  const at = starts.find((each) => parses(returning(each)));
  const body = at === undefined ? `async () => {${source}\n}` : returning(at);
  try {
    new Script(body);
    return body;
  } catch (error) {
    throw new Fault('threw', String(error));
  }
}

/** Runs in the page. Its first character says whether a value, nothing or an error follows. */
const AS_TEXT = `async (run) => {
  try {
    const value = await run();
    const plain = (_key, each) =>
      typeof each === 'bigint' || each instanceof Error ? String(each)
      : each instanceof Node ? (each.outerHTML ?? each.textContent)
      : each instanceof NodeList || each instanceof HTMLCollection || each instanceof Set || each instanceof Map ? [...each]
      : each;
    const json = JSON.stringify(value, plain);
    return json === undefined ? '-' : '=' + json.slice(0, ${MAX_VALUE_CHARS + 1});
  } catch (error) {
    return '!' + String(error).slice(0, 2000);
  }
}`;

export const scriptSteps: Steps<'evaluate' | 'wait_for'> = {
  async evaluate({ expression, timeout_ms }, visit) {
    const ms = timeout_ms ?? visit.paced(EVALUATE_MS);
    const outcome: { text?: string } = {};
    const evaluating = async (): Promise<void> => {
      const late = (): Promise<string> => sleep(ms, '…', { ref: false });
      const run = (page: string): Promise<string | undefined> =>
        unlessAborted(
          Promise.race([visit.engine.inPage(page, `(${AS_TEXT})(${asFunction(expression)})`), late()]),
          visit.tab.replaced,
        );
      const { loads } = visit.tab;
      outcome.text = await visit.guard(run, 2 * ms).catch((error: unknown) => {
        // A script that leaves the page gives no value.
        if (visit.tab.loads > loads && !visit.signal.aborted) return '-';
        throw error;
      });
      if (outcome.text !== '…') return;
      // This ends a page that the script has hung.
      await visit.call(visit.top, 'state');
      throw new Fault('timed_out');
    };
    await andSettle(visit, () => orDialog(evaluating()).then(() => undefined));
    const { text = '-' } = outcome;
    if (text.startsWith('!')) throw new Fault('threw', text.slice(1));
    return text === '-'
      ? {}
      : { value: text.slice(1, MAX_VALUE_CHARS + 1), truncated: text.length > MAX_VALUE_CHARS + 1 };
  },

  async wait_for({ text, selector, gone, timeout_ms = WAIT_MS }, visit) {
    const fold = (words: string): string => words.toLowerCase().replaceAll(/\s+/g, ' ');
    const shows = async (): Promise<boolean> => {
      if (selector !== undefined) return (await findAll(visit, selector)).some(({ visible }) => visible);
      const { lines } = await outlineOf(visit, 'plain');
      return fold(lines.map((line) => line.text).join(' ')).includes(fold(text ?? ''));
    };
    const waiting = async (): Promise<void> => {
      const holds = async (): Promise<boolean> => visit.tab.phase !== 'asked' && (await unlessGone(shows())) === !gone;
      if (!(await visit.until(holds, timeout_ms, POLL_MS))) throw new Fault('timed_out');
    };
    // A pause may be for a dialog. A wait for something else has failed if one opens.
    await ((text ?? selector) === undefined ? orDialog(visit.until(() => false, timeout_ms)) : waiting());
  },
};
