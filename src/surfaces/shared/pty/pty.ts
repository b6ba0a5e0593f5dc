import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { errnoOf, STREAM_CLOSED, type TerminalSize } from '../../../plugin/guest-side.js';
import {
  type ActionContext,
  type ActionResult,
  checked,
  defineAction,
  LIMITS,
  parseInput,
  type Resumed,
  textField,
  type ViewDefinition,
} from '../../../plugin/index.js';
import { readPromptly } from '../read-promptly.js';
import {
  checkCommand,
  commandFields,
  commandOf,
  describeExit,
  exitReply,
  recordCommand,
  requireUsers,
  userField,
} from '../shell/command.js';
import { keySequence } from './keys.js';

const QUIET_MS = 250;
const SETTLE_MS = 3000;
const WAIT_FOR_MS = 30_000;

export const pty = z
  .string()
  .trim()
  .regex(/^[\w.-]{1,64}$/, 'expected up to 64 letters, digits, dots or dashes')
  .default('main')
  .describe("The terminal's name. A person who attaches gets main");
export const cols = z.number().int().min(2).max(500);
export const rows = z.number().int().min(1).max(200);

const screenFields = {
  pty,
  wait_for: z.string().min(1).max(1000).optional().describe('Wait until the screen shows this text'),
  wait_ms: z.number().int().min(0).max(LIMITS.waitMs).optional().describe('How long to wait at most'),
  scrollback: z.number().int().min(0).max(1000).default(0).describe('Lines above the screen to include'),
};
const screenReply = z.object({
  screen: z.string(),
  cursor: z.object({ row: z.number(), col: z.number() }),
  rows,
  cols,
  found: z.boolean(),
  exit: exitReply.nullable(),
});
const guestScreenReply = screenReply.extend({ recorded: z.string().optional() });

type ScreenResult = ActionResult<z.infer<typeof screenReply>>;

function readScreen(
  { pty: name, wait_for, wait_ms, scrollback }: z.output<z.ZodObject<typeof screenFields>>,
  context: ActionContext,
): Promise<ScreenResult> {
  const waitMs = wait_ms ?? (wait_for === undefined ? SETTLE_MS : WAIT_FOR_MS);
  const request = { name, wait_for, wait_ms: waitMs, quiet_ms: QUIET_MS, scrollback };
  const state = { waitMs };
  return awaitScreen({ stream: context.openLasting('pty.screen', request, state, context.signal), state }, context);
}

async function awaitScreen(
  { stream, state }: Omit<Resumed<{ waitMs: number }>, 'inputBytes'>,
  context: ActionContext,
): Promise<ScreenResult> {
  const reply = await readPromptly(context, state.waitMs, () => stream.readMessage());
  const { recorded, ...fields } = checked(guestScreenReply, reply);
  const { cursor, found, exit } = fields;
  const summary = [
    `The screen is ${fields.cols}x${fields.rows}, with the cursor at row ${cursor.row}, column ${cursor.col}.`,
    !found && 'The text of wait_for did not appear.',
    exit && `The shell ${describeExit(exit)}; sending keys starts a new one.`,
  ];
  const guestTexts = [{ label: 'screen', text: fields.screen, recorded, whenCut: 'Ask for less scrollback.' }];
  return { summary: summary.filter(Boolean).join(' '), guestTexts, fields };
}

function sizeOf(given: Partial<TerminalSize>): TerminalSize | undefined {
  return given.cols && given.rows ? { cols: given.cols, rows: given.rows } : undefined;
}

function requireBothSides(given: Partial<TerminalSize>, context: z.RefinementCtx): void {
  if ((given.cols === undefined) === (given.rows === undefined)) return;
  context.addIssue({ code: 'custom', path: [given.cols ? 'rows' : 'cols'], message: 'give cols and rows together' });
}

const key = z
  .string()
  .max(32)
  .refine(
    (name) => keySequence(name, false) !== undefined,
    'expected one key, such as Enter, Escape, Tab, Up, F2, q or ctrl+c. Put words in "text"',
  );

const pty_keys = defineAction({
  description:
    'Type text, then press keys, in an interactive bash terminal, and get its screen. For editors, prompts and REPLs.',
  mutates: true,
  input: z
    .object({
      text: textField(LIMITS.commandBytes).default('').describe('Text to type. A newline is Enter'),
      keys: z.array(key).max(1000).default([]).describe('Keys to press, such as Enter, Escape, Up or ctrl+c'),
      ...screenFields,
      cols: cols.optional(),
      rows: rows.optional(),
      user: userField,
    })
    .superRefine(requireBothSides),
  record: ({ pty, user, text, keys }) => ({ pty, user, text_bytes: Buffer.byteLength(text), keys: keys.length }),
  async run(input, context) {
    const typed = (applicationMode: boolean): string =>
      input.text.replaceAll(/\r?\n/g, '\r') + input.keys.map((each) => keySequence(each, applicationMode)).join('');
    const request = { name: input.pty, text: typed(false), application_text: typed(true), size: sizeOf(input) };
    await requireUsers(context.guest, input.user, context.signal);
    await context.guest.call('pty.keys', { ...request, user: input.user }, z.unknown(), { signal: context.signal });
    return readScreen(input, context);
  },
  resume: awaitScreen,
});

const pty_screen = defineAction({
  description: "Read a terminal's screen.",
  mutates: false,
  watches: () => true,
  input: z.object(screenFields),
  record: ({ pty }) => ({ pty }),
  run: readScreen,
  resume: awaitScreen,
});

const pty_close = defineAction({
  description: 'End a terminal and what runs in it.',
  mutates: true,
  input: z.object({ pty }),
  record: (input) => input,
  async run({ pty: name }, { guest, signal }) {
    await guest.call('pty.close', { name }, z.unknown(), { signal });
    return { summary: 'The terminal is closed.', fields: {} };
  },
});

const pty_start = defineAction({
  description: 'Start a terminal that runs a command, or else a shell. It runs on while no one is attached.',
  mutates: true,
  forPeople: true,
  input: z
    .object({
      pty: pty.unwrap().optional().describe('Its name. Default: a new one'),
      ...commandFields,
      cols: cols.optional(),
      rows: rows.optional(),
      await_viewer: z.boolean().default(false).describe('Hold its output back until someone attaches, for up to 10 s'),
    })
    .superRefine(checkCommand)
    .superRefine(requireBothSides),
  record: (input) => ({ pty: input.pty, ...recordCommand(input) }),
  async run(input, { guest, signal }) {
    const { pty: name = `t-${randomBytes(3).toString('hex')}`, await_viewer } = input;
    const { argv, ...command } = commandOf(input);
    const isShell = input.command === undefined && input.argv === undefined;
    const request = { ...command, argv: isShell ? undefined : argv, name, size: sizeOf(input), await_viewer };
    await guest.call('pty.start', request, z.unknown(), { signal });
    return { summary: `The terminal ${name} is started.`, fields: { pty: name }, record: { pty: name } };
  },
});

const listed = z.object({
  pty: pty.unwrap(),
  command: z.string().max(200).nullable(),
  user: z.string().max(64),
  exit: exitReply.nullable(),
});

const pty_list = defineAction({
  description: 'List the terminals. `command` is null for a shell, and `exit` is null for one that runs.',
  mutates: false,
  forPeople: true,
  watches: () => true,
  input: z.object({}),
  record: () => ({}),
  async run(_input, { guest, signal }) {
    const fields = await guest.call('pty.list', {}, z.object({ terminals: z.array(listed).max(1000) }), { signal });
    return { summary: `Terminals: ${fields.terminals.length}.`, fields };
  },
});

export const ptyActions = { pty_keys, pty_screen, pty_close, pty_start, pty_list };

/** For a surface whose agents have another way to type. */
export const terminalsForPeople = { pty_start, pty_list, pty_close: { ...pty_close, forPeople: true } };

const flag = z.union([z.boolean(), z.stringbool()]);
const viewParams = z
  .object({
    pty,
    cols: z.coerce.number().pipe(cols).optional(),
    rows: z.coerce.number().pipe(rows).optional(),
    answers: flag
      .default(true)
      .describe("Whether the caller answers a program's questions to its terminal. If none does, the rig will"),
    user: userField,
    existing: flag
      .default(false)
      .describe('Never start a shell. A terminal that has ended gives its screen and its status'),
    sizes: flag.default(false).describe('Send {"type": "size", "cols", "rows"} at the start, and when it changes'),
  })
  .superRefine(requireBothSides);
const told = z.union([
  z.object({ size: z.object({ cols, rows }) }).transform(({ size }) => ({ type: 'size', ...size })),
  exitReply.transform((exit) => ({ type: 'exit', ...exit })),
]);
const resize = z.object({ type: z.literal('resize'), cols, rows });

export const terminalView: ViewDefinition<typeof viewParams> = {
  description:
    'A WebSocket. Binary frames are the bytes of a PTY, starting with a redraw. Send {"type": "resize", "cols", "rows"} ' +
    'as text. It sends {"type": "error", ...} for input that is refused, and {"type": "exit", ...} if the shell ends.',
  params: viewParams,
  blank: Buffer.from('\x1bc'),
  async open({ pty: name, cols, rows, ...how }, { guest, signal, mayMutate }) {
    await requireUsers(guest, how.user, signal);
    const stream = guest.open('pty.attach', { ...how, name, create: mayMutate, size: sizeOf({ cols, rows }) }, signal);
    await stream.readMessage();
    async function* output(): AsyncGenerator<Buffer | object> {
      for await (const item of stream) {
        yield item.channel === 'message' ? checked(told, item.value) : item.bytes;
      }
    }
    return {
      output: output(),
      async input(message) {
        // Keys may arrive just after the program has ended, which the output tells.
        if (Buffer.isBuffer(message))
          return stream
            .send(message)
            .catch((error: unknown) => (errnoOf(error) === STREAM_CLOSED ? undefined : Promise.reject(error)));
        await guest.call('pty.resize', { name, size: parseInput(resize, message) }, z.unknown(), { signal });
      },
    };
  },
};
