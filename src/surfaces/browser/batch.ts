import { z } from 'zod';
import {
  type Action,
  type ActionResult,
  asRigyardError,
  defineAction,
  guestError,
  messageOf,
  parseAction,
  type ParsedAction,
  RigyardError,
  type Still,
} from '../../plugin/index.js';
import { marks } from '../shared/picture/fields.js';
import type { PageFields, StepContext } from './step.js';

const MAX_STEPS = 50;
const MAX_SECTIONS = 10;

/** The points of all steps, but for those in a viewport of another size than the last one's. */
function marksOf(results: readonly ActionResult[]): Record<string, unknown> | undefined {
  const all = results.flatMap(({ record }) => marks.safeParse(record).data ?? []);
  const viewport = all.at(-1)?.viewport;
  const alike = all.filter((each) => String(each.viewport) === String(viewport));
  return viewport && { points: alike.flatMap(({ points }) => points), viewport };
}

function combine(results: readonly ActionResult[]): ActionResult<PageFields & { image?: Still; results: object[] }> {
  const numbered = results.map((result, index) => ({ ...result, step: index + 1 }));
  const sections = numbered.flatMap(({ guestTexts = [], step }) =>
    guestTexts.flatMap((each) => (each.text === '' ? [] : { ...each, label: `${each.label} of step ${step}` })),
  );
  // Each fence takes room from a reply, so the earliest of very many share one.
  const earliest = sections.splice(0, Math.max(0, sections.length - MAX_SECTIONS));
  const shared = { label: 'earlier steps', text: earliest.map(({ label, text }) => `${label}:\n${text}`).join('\n') };
  const said = numbered.flatMap(({ summary, step }) => {
    const more = summary.replace(/^Done\. ?/, '');
    return more ? [`Step ${step}: ${more}`] : [];
  });
  const fields = results.map((result): { image?: Still } => result.fields);
  return {
    summary: ['Done.', ...said].join(' '),
    guestTexts: [shared, ...sections],
    record: marksOf(results),
    typed: results.flatMap(({ typed }) => typed ?? []).join('\n') || undefined,
    fields: {
      ...fields.at(-1),
      image: fields.findLast(({ image }) => image)?.image,
      results: fields.map(({ image: _image, ...rest }) => rest),
    },
  };
}

export function batchOf(actions: Record<string, Action>) {
  const step = z.record(z.string(), z.unknown()).transform((request, context): ParsedAction => {
    try {
      return parseAction({ actions }, request, false);
    } catch (error) {
      context.addIssue(messageOf(error));
      return z.NEVER;
    }
  });
  const steps = z
    .array(step)
    .min(1)
    .max(MAX_STEPS)
    .refine(
      (all) => all.filter(({ name }) => name === 'screenshot').length <= 1,
      'a reply has room for one screenshot',
    );
  return defineAction({
    description: 'Run several actions in one call, up to the first that fails.',
    mutates: true,
    input: z.object({ steps: steps.describe('Each is {action, ...}') }),
    steps: (input) => input.steps,
    clipboard: ({ steps }) => [...new Set(steps.flatMap(({ action, input }) => action.clipboard?.(input) ?? []))],
    record: (input) => ({
      steps: input.steps.map(({ name, action, input }) => ({ action: name, ...action.record(input) })),
    }),
    async run({ steps }, context) {
      const results: ActionResult[] = [];
      // What the steps have changed is told once, by the last that changes anything.
      const last = Math.max(
        0,
        steps.findLastIndex(({ name, action }) => action.mutates || name === 'wait_for'),
      );
      for (const [index, { name, action, input }] of steps.entries()) {
        try {
          const refusal = context.refusal();
          if (refusal) throw refusal;
          const own: StepContext = { ...context, actionId: `${context.actionId}-${index}`, reports: index >= last };
          results.push(await action.run(input, own));
        } catch (error) {
          if (context.signal.aborted) throw error;
          const { code, message, guestText } = asRigyardError(guestError(error));
          const before = index > 0 ? ', after those before it were done' : '';
          throw new RigyardError(code, `Step ${index + 1} (${name}) failed${before}. ${message}`, guestText);
        }
      }
      return combine(results);
    },
  });
}
