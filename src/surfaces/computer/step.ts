import {
  AbortScope,
  type Action,
  type ActionContext,
  type ActionResult,
  type ClipboardCrossing,
  RigyardError,
  type Still,
} from '../../plugin/index.js';
import { readerOf } from '../shared/reader.js';
import { whileAllowed } from '../shared/while-allowed.js';
import { stillResult } from '../shared/picture/stills.js';
import { FAULTS, type FaultCode } from './faults.js';
import { INPUTS } from './inputs.js';
import { stillOf } from './jpeg.js';
import { type Frame, ScreenCopy } from './screen-copy.js';
import { type Outcome, stepReply } from './replies.js';
import type { Inputs, StepName, StepRequest } from './wire.js';

/** The driver keeps the time. This is for one that does not. */
const DRIVER_SLACK = 3;

interface StepDefinition<Name extends StepName, Fields extends object> {
  description: string;
  /** Default: true. */
  mutates?: boolean;
  watches?: () => boolean;
  streamOnly?: boolean;
  clipboard?: ClipboardCrossing;
  /** Default: the input, with its text by length only. */
  record?(input: Inputs[Name]): Record<string, unknown>;
  /** Default: there is nothing to say. */
  result?(
    outcome: Outcome,
    input: Inputs[Name],
    context: ActionContext,
  ): Promise<ActionResult<Fields>> | ActionResult<Fields>;
}

export function faultError(code: FaultCode, detail?: string): RigyardError {
  const [kind, words] = FAULTS[code];
  return new RigyardError(kind, words, detail || undefined);
}

export function frameOf({ guest, signal }: ActionContext, reader?: string): Promise<Frame> {
  return guest.promptly(signal, 0, (bounded) => ScreenCopy.of(guest).take(bounded, reader));
}

/** The caller's later coordinates are pixels of this picture. */
export async function screenshotOf(context: ActionContext): Promise<ActionResult<{ image: Still }>> {
  return stillResult(await stillOf(await frameOf(context, readerOf(context))));
}

async function askDriver(context: ActionContext, request: StepRequest, mutates: boolean): Promise<Outcome> {
  const { guest } = context;
  const { use } = ScreenCopy.of(guest);
  using scope = mutates ? whileAllowed(context) : new AbortScope(context.signal);
  const waitMs = 1000 * Number(Reflect.get(request.input, 'duration') ?? 0) + DRIVER_SLACK * guest.replyTimeoutMs;
  try {
    if (mutates) use.at = performance.now();
    const call = { name: 'computer', request };
    const { fault, outcome } = await guest.call('driver', call, stepReply, { signal: scope.signal, waitMs });
    if (fault) throw faultError(fault.code, fault.detail);
    return outcome;
  } finally {
    if (mutates) use.at = use.stepAt = performance.now();
  }
}

/** No one can tell a desktop's password fields from others, so what is typed is never kept. */
export function textByLength({ text, ...rest }: { text?: string }): Record<string, unknown> {
  return { ...rest, text_bytes: text === undefined ? undefined : Buffer.byteLength(text) };
}

/** An action that the driver carries out. */
export function defineStep<Name extends StepName, Fields extends object = object>(
  name: Name,
  step: StepDefinition<Name, Fields>,
): Action<(typeof INPUTS)[Name], Fields & { image?: Still }> {
  const { description, streamOnly, clipboard, mutates = true } = step;
  return {
    description,
    streamOnly,
    mutates,
    watches: step.watches,
    clipboard: clipboard && (() => [clipboard]),
    input: INPUTS[name],
    record: (input) => (step.record ? step.record(input as Inputs[Name]) : textByLength(input as object)),
    async run(given, context) {
      const input = given as Inputs[Name];
      const settles = Reflect.get(input, 'screenshot') === true;
      const request: StepRequest = { op: 'step', action: name, input, reader: readerOf(context), settles };
      const outcome = await askDriver(context, request, mutates);
      const own = (await step.result?.(outcome, input, context)) ?? { summary: 'Done.', fields: {} as Fields };
      const seen = settles ? await screenshotOf(context) : undefined;
      return {
        ...own,
        summary: [own.summary, outcome.restless && 'The screen is still changing.', seen?.summary]
          .filter(Boolean)
          .join(' '),
        fields: { ...own.fields, ...seen?.fields },
        record: outcome.marks ?? own.record,
      };
    },
  };
}
