import { z } from 'zod';
import { type ActionResult, LIMITS, RigyardError } from '../../../plugin/index.js';
import { actionsFor, DONE, type PhoneContext, SEE } from './action.js';
import type { Handset } from './handset.js';
import type { ToolOptions, ToolOutcome } from './host-tool.js';

export interface App {
  app: string;
  name?: string;
  system: boolean;
}

/** A handset's apps. Each call but `apps` is given only ids that it listed. */
export interface AppHandset extends Handset {
  apps(signal: AbortSignal): Promise<App[]>;
  startApp(app: string, signal: AbortSignal): Promise<void>;
  stopApp(app: string, signal: AbortSignal): Promise<void>;
  uninstall(app: string, signal: AbortSignal): Promise<void>;
  openUrl(url: string, signal: AbortSignal): Promise<void>;
  /** Oldest first. */
  logs(app: string | undefined, signal: AbortSignal): Promise<ToolOutcome>;
}

const MAX_URL_CHARS = 8000;
const define = actionsFor<AppHandset>();

export const appId = z
  .string()
  .trim()
  .max(255)
  .regex(/^\w[\w.-]*$/, 'expected an id such as com.example.app')
  .describe('Its id, such as com.example.app');

/** The id as the phone spells it. Left to itself, a phone would do nothing for an unknown one, and say nothing. */
export async function installed(app: string, { handset, signal }: PhoneContext<AppHandset>): Promise<string> {
  const ids = (await handset.apps(signal)).map((each) => each.app);
  const found = ids.includes(app) ? app : ids.find((id) => id.toLowerCase() === app.toLowerCase());
  if (found === undefined)
    throw new RigyardError('not_found', 'app: it is not installed. list_apps shows those that are.');
  return found;
}

/** Names the app, unless it replaced one. */
export async function installing(
  { handset, signal }: PhoneContext<AppHandset>,
  install: () => Promise<string>,
): Promise<ActionResult<{ app: string | null }>> {
  const before = new Set((await handset.apps(signal)).map(({ app }) => app));
  const source = await install();
  const app = (await handset.apps(signal)).find((each) => !before.has(each.app))?.app ?? null;
  const summary = `It is installed from ${source}${app ? '' : ', in place of the earlier build'}. start_app starts it.`;
  return { summary, guestTexts: [{ label: 'app', text: app ?? '' }], fields: { app } };
}

export function argvField(maxBytes: number): z.ZodArray<z.ZodString> {
  return z
    .array(
      z.string().regex(/^[^\0]*$/, 'must not hold a NUL character'),
      'expected a list: the program, then each argument',
    )
    .min(1)
    .refine((argv) => Buffer.byteLength(JSON.stringify(argv)) <= maxBytes, `must be at most ${maxBytes} bytes in all`)
    .refine(([program = '']) => /^[^-]/.test(program), 'must start with a program');
}

export const timeoutField = z.number().int().min(1).max(LIMITS.waitMs).default(60_000);

export interface Ran {
  exit_code: number | null;
  timed_out: boolean;
  truncated: boolean;
  stdout: string;
  stderr: string;
}

export async function running(
  timeoutMs: number,
  { phone, signal }: PhoneContext<AppHandset>,
  run: (options: ToolOptions) => Promise<ToolOutcome>,
): Promise<ActionResult<Ran>> {
  const { status, timedOut, truncated, ...outputs } = await run({ signal, timeoutMs, maxBytes: LIMITS.textFieldBytes });
  // The tool's own failure looks like the program's.
  if (status !== 0) await phone.requirePresent();
  const stdout = String(outputs.stdout);
  const stderr = String(outputs.stderr);
  const how = timedOut
    ? 'timed out'
    : truncated
      ? 'printed too much, and was ended'
      : `exited with ${status ?? 'a signal'}`;
  const record = { exit_code: status, timed_out: timedOut };
  return {
    summary: `The command ${how}.`,
    guestTexts: Object.entries({ stdout, stderr }).map(([label, text]) => ({ label, text })),
    fields: { ...record, truncated, stdout, stderr },
    record,
  };
}

function onApp(description: string, method: 'startApp' | 'stopApp' | 'uninstall') {
  return define({
    description,
    input: z.object({ app: appId, ...SEE }),
    async run({ app }, context) {
      await context.handset[method](await installed(app, context), context.signal);
      return DONE;
    },
  });
}

export const appActions = {
  start_app: onApp('Start it.', 'startApp'),
  stop_app: onApp('End it.', 'stopApp'),
  uninstall_app: onApp('Remove it.', 'uninstall'),
  list_apps: define({
    description: "Those that were installed, or with all the system's too.",
    mutates: false,
    input: z.object({ all: z.boolean().optional() }),
    async run({ all }, { handset, signal }) {
      const apps = (await handset.apps(signal)).filter(({ system }) => all || !system);
      const text = apps.map(({ app, name = '' }) => `${app} ${name}`.trim()).join('\n');
      return { summary: `Apps: ${apps.length}.`, guestTexts: [{ label: 'apps', text }], fields: { apps } };
    },
  }),
  open_url: define({
    description: 'Open a page or a deep link.',
    input: z.object({
      url: z
        .string()
        .trim()
        .max(MAX_URL_CHARS)
        .regex(
          /^(?!localhost:\d|[\w.-]+\.\w+:\d)[a-z][a-z\d+.-]*:\P{Cc}+$/iu,
          'expected an address with its scheme, such as https://',
        )
        // A simulator's files are the Mac's.
        .refine((url) => !/^file:/i.test(url), 'must not be a file: address')
        // Android takes a scheme in capitals for another.
        .overwrite((url) => url.replace(/^[^:]*/, (scheme) => scheme.toLowerCase())),
      ...SEE,
    }),
    record: ({ url }) => ({ url: url.replace(/\/\/[^/]*@/, '//').replace(/[?#].*/s, '') }),
    async run({ url }, { handset, signal }) {
      await handset.openUrl(url, signal);
      return DONE;
    },
  }),
  logs: define({
    description: 'The last lines of the log, perhaps of one app, or those that hold a query.',
    mutates: false,
    input: z.object({
      app: appId.optional(),
      query: z.string().trim().min(1).max(500).optional(),
      lines: z.number().int().min(1).max(10_000).default(100),
    }),
    async run({ app, query = '', lines }, context) {
      const { stdout, truncated } = await context.handset.logs(app && (await installed(app, context)), context.signal);
      const kept = String(stdout)
        .split(/\r?\n/)
        .filter((line) => line !== '' && line.toLowerCase().includes(query.toLowerCase()))
        .slice(-lines);
      const log = kept.join('\n').slice(-LIMITS.textFieldBytes);
      return {
        summary: `Lines: ${kept.length}.${truncated ? ' The log is too long to read to its end. Name an app.' : ''}`,
        guestTexts: [{ label: 'log', text: log, whenCut: 'Ask for fewer lines, or give a query.' }],
        fields: { log },
      };
    },
  }),
};
