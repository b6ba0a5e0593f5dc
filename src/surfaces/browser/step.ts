import {
  type Action,
  type ActionContext,
  type ActionResult,
  type ClipboardCrossing,
  RigyardError,
} from '../../plugin/index.js';
import { readerOf } from '../shared/reader.js';
import { FAULTS } from './faults.js';
import { INPUTS } from './inputs.js';
import { type News, type Outcome, stepReply } from './replies.js';
import type { Inputs, StepName, StepRequest } from './wire.js';
import { tell } from './wording.js';

/** The driver keeps the time, and may have a page to end or a browser to start. This is for a driver that does not. */
const DRIVER_SLACK = 3;

/** What every step gives a program. */
export interface PageFields
  extends Partial<Pick<News, 'dialog' | 'new_tabs' | 'downloads' | 'console_errors' | 'status'>> {
  url?: string;
  title?: string;
  tab?: number;
}

export type StepContext = ActionContext & { reports?: boolean };
type Ask<Name extends StepName> = (input: Inputs[Name]) => Promise<Outcome>;

interface StepDefinition<Name extends StepName, Fields extends object> {
  description: string;
  /** Default: true. */
  mutates?: boolean;
  watches?(input: Inputs[Name]): boolean;
  streamOnly?: boolean;
  clipboard?: ClipboardCrossing;
  /** Default: the input, but for what was typed. */
  record?(input: Inputs[Name]): Record<string, unknown>;
  /** What it types. The recording gets those that the driver saw go to an ordinary field. */
  texts?(input: Inputs[Name]): string[];
  /** Default: the driver does it, and there is nothing to say but the news. */
  run?(input: Inputs[Name], ask: Ask<Name>, context: ActionContext): Promise<ActionResult<Fields>>;
}

/** An address for the log, where a password has no place. */
function withoutCredentials(address: string): string {
  return Object.assign(new URL(address), { username: '', password: '' }).href.slice(0, 2000);
}

/** No one knows beforehand whether text goes to a password field, so all of it is recorded by length only. */
function usualRecord({ text, url, ...rest }: { text?: string; url?: string }): Record<string, unknown> {
  return {
    ...rest,
    url: url && withoutCredentials(url),
    text_bytes: text === undefined ? undefined : Buffer.byteLength(text),
  };
}

async function askDriver(context: StepContext, action: StepName, input: Inputs[StepName]) {
  const { guest, signal, by, reports = true } = context;
  const request: StepRequest = {
    op: 'step',
    action,
    input,
    reader: readerOf({ by }),
    reports,
    mayMutate: !context.refusal(),
  };
  const waitMs = Number(Reflect.get(input, 'timeout_ms') ?? 0) + DRIVER_SLACK * guest.replyTimeoutMs;
  const { fault, outcome, news } = await guest.call('driver', { name: 'browser', request }, stepReply, {
    signal,
    waitMs,
  });
  if (fault)
    throw new RigyardError(...(FAULTS[fault.code] as [RigyardError['code'], string]), fault.detail || undefined);
  return { outcome, news };
}

function fieldsOf({ page, status, dialog, new_tabs, downloads, console_errors }: News): PageFields {
  return { url: page.url, title: page.title, tab: page.tab, status, dialog, new_tabs, downloads, console_errors };
}

/** An action that the driver carries out. Its reply ends with what has changed in the browser. */
export function defineStep<Name extends StepName, Fields extends object = object>(
  name: Name,
  step: StepDefinition<Name, Fields>,
): Action<(typeof INPUTS)[Name], Fields & PageFields> {
  const { description, streamOnly, clipboard } = step;
  return {
    description,
    streamOnly,
    clipboard: clipboard && (() => [clipboard]),
    input: INPUTS[name],
    mutates: step.mutates ?? true,
    watches: (input) => step.watches?.(input as Inputs[Name]) ?? false,
    record: (input) => (step.record ? step.record(input as Inputs[Name]) : usualRecord(input as object)),
    async run(given, context) {
      const input = given as Inputs[Name];
      let news: News | undefined;
      let outcome: Outcome = {};
      const ask: Ask<Name> = async (asked) => {
        ({ news, outcome } = await askDriver(context, name, asked));
        return outcome;
      };
      const own = await (step.run?.(input, ask, context) ??
        ask(input).then((): ActionResult<Fields> => ({ summary: 'Done.', fields: {} as Fields })));
      const told = news && tell(news);
      const plain = step.texts?.(input).filter((_text, index) => outcome.plain?.[index]);
      return {
        summary: [own.summary, told?.summary].filter(Boolean).join(' '),
        guestTexts: [...(told?.guestTexts ?? []), ...(own.guestTexts ?? [])],
        fields: { ...(news && fieldsOf(news)), ...own.fields },
        record: outcome.marks ? { ...own.record, ...outcome.marks } : own.record,
        typed: plain?.join('\n') || undefined,
      };
    },
  };
}
