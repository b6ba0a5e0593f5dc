import { PassThrough } from 'node:stream';
import type { ActionInput } from '../client/actions.js';
import type { Rig } from '../client/rig.js';
import type { Terminal } from '../client/terminal.js';
import { describeNearEnd, warnsFrom } from '../protocol/lifetime-warning.js';
import { remark, write } from './output.js';
import { statusOfSignal } from './session.js';

/** Ctrl+] */
export const DETACH_KEY = 0x1d;
const END_OF_INPUT = '\x04';
/** Leaves the alternate screen, shows the cursor, and turns off mouse reports, bracketed paste and styles. */
const RESET_MODES = '\x1b[?1047l\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?2004l\x1b[0m';
/** A program that draws in place may have left lines under the cursor. */
const ERASE_BELOW = '\x1b[J';
/** The refusals of input that a person is told of. */
export const TOLD = ['control_held', 'forbidden', 'unavailable'];
const MAX_SIZE = { cols: 500, rows: 200 };

/** The nearest size that a rig's terminal can have. Undefined if it has none. */
export function fitSize(cols: number, rows: number): { cols: number; rows: number } | undefined {
  return cols > 1 && rows ? { cols: Math.min(cols, MAX_SIZE.cols), rows: Math.min(rows, MAX_SIZE.rows) } : undefined;
}

export const terminalSize = (): ReturnType<typeof fitSize> => fitSize(process.stdout.columns, process.stdout.rows);

async function forwardKeys(keys: AsyncIterable<Buffer>, terminal: Terminal): Promise<void> {
  for await (const bytes of keys) {
    const detachAt = process.stdin.isTTY ? bytes.indexOf(DETACH_KEY) : -1;
    await terminal.write(detachAt < 0 ? bytes : bytes.subarray(0, detachAt));
    if (detachAt >= 0) return terminal[Symbol.dispose]();
  }
  await terminal.write(END_OF_INPUT);
}

/** A person in a shell gets no replies, which is where others are warned. */
async function warnNearEnd(rig: Rig): Promise<Disposable> {
  const { opened_at, expires_at } = await rig.info();
  const endsAt = Date.parse(expires_at);
  const from = warnsFrom(Date.parse(opened_at), endsAt);
  const timer = setInterval(() => {
    if (Date.now() < from) return;
    clearInterval(timer);
    remark(describeNearEnd(endsAt - Date.now(), true));
  }, 1000);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}

export interface Attachment {
  pty?: string;
  /** The account of a shell that this starts. */
  user?: string;
  /** Never starts a shell. */
  existing?: boolean;
  /** Said on a terminal before the first output. */
  greeting?: string;
  /** Detaches. */
  signal: AbortSignal;
}

/**
 * Joins this process's terminal to one of the rig's. Gives the status of its program, or undefined if that still runs
 * because the person has detached.
 */
export async function attach(rig: Rig, { greeting, signal, ...which }: Attachment): Promise<number | undefined> {
  const { stdin, stdout } = process;
  using _warning = await warnNearEnd(rig);
  using terminal = await rig.terminal({ ...which, ...terminalSize() });
  const detach = (): void => terminal[Symbol.dispose]();
  const resize = (): void => {
    const now = terminalSize();
    if (now) void terminal.resize(now.cols, now.rows);
  };
  signal.addEventListener('abort', detach);
  stdout.on('resize', resize);
  if (stdin.isTTY) {
    if (greeting) remark(greeting);
    stdin.setRawMode(true);
  }
  const keys = stdin.pipe(new PassThrough());
  let status: number | undefined;
  try {
    forwardKeys(keys, terminal).catch(detach);
    let refusal = '';
    for await (const event of terminal) {
      if (event.type === 'output') await write(stdout, event.bytes);
      else if (event.type === 'exit') status = event.exit_code ?? statusOfSignal(event.signal);
      else if (event.type === 'refused' && TOLD.includes(event.error.code) && event.error.message !== refusal)
        remark((refusal = event.error.message));
    }
    return status;
  } finally {
    // What is typed from now on is for whatever this process does next.
    stdin.unpipe(keys).pause();
    signal.removeEventListener('abort', detach);
    stdout.off('resize', resize);
    if (stdin.isTTY) stdin.setRawMode(false);
    if (stdout.isTTY) await write(stdout, `${RESET_MODES}\n${ERASE_BELOW}`);
  }
}

/** Starts a command on a new terminal of the rig, and attaches to that. Gives the terminal's name too. */
export async function runOnTerminal(
  rig: Rig,
  command: ActionInput<'pty_start'>,
  how: Pick<Attachment, 'greeting' | 'signal'>,
): Promise<{ pty: string; status: number | undefined }> {
  const request = { ...command, ...terminalSize(), await_viewer: true };
  const { pty } = await rig.act({ action: 'pty_start', ...request }, { signal: how.signal });
  return { pty, status: await attach(rig, { ...how, pty, existing: true }) };
}
