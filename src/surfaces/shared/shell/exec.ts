import { z } from 'zod';
import { describeShortage, type LinkStream, STDERR_CHANNEL } from '../../../plugin/guest-side.js';
import {
  AbortScope,
  type ActionContext,
  type ActionResult,
  checked,
  defineAction,
  formatDuration,
  type GuestText,
  LIMITS,
  type OutputChannel,
  type Resumed,
  RigyardError,
  sendBody,
  textField,
  UNCUT_GUEST_CHARS,
} from '../../../plugin/index.js';
import { CappedOutput, type KeptOutput, noOutput } from './capped-output.js';
import {
  commandFields,
  commandOf,
  describeExit,
  exitReply,
  recordCommand,
  requireOneCommand,
  requireUsers,
  userField,
} from './command.js';
import { spillNote } from './spill-note.js';
import { Transcript, type UnfinishedLines } from './transcript.js';

const DEFAULT_TIMEOUT_MS = 10 * 60_000;
const MAX_TIMEOUT_MS = 7 * 86_400_000;
const SPILL_FOLDER = '/var/tmp/rigyard-output';
/** A reply has three texts at most, so it cuts none that is this short. */
const SPILL_AFTER_BYTES = UNCUT_GUEST_CHARS / 3;

const size = z.number().int().min(0).optional();
const execReply = exitReply.extend({ timed_out: z.boolean(), stdout_bytes: size, stderr_bytes: size });
type Ending = z.infer<typeof execReply>;
const KILLED: Ending = { exit_code: null, signal: 'SIGKILL', timed_out: false };

/** All that is known of a command that runs. */
interface Progress {
  timeoutMs?: number;
  stdin?: string;
  /** Its stdout is a protocol's, which the recording has no use for. */
  isBinary?: boolean;
  unfinished?: UnfinishedLines;
  sizes: Record<OutputChannel, number>;
  /** Empty for a caller that streams. */
  outputs: Record<OutputChannel, KeptOutput>;
}

type Fields = Omit<Ending, 'stdout_bytes' | 'stderr_bytes'> &
  Record<OutputChannel, string> & { truncated: boolean; cancelled: boolean };

const noProgress = (): Progress => ({
  sizes: { stdout: 0, stderr: 0 },
  outputs: { stdout: noOutput(), stderr: noOutput() },
});

async function readToEnd(
  stream: LinkStream,
  output: (channel: OutputChannel, bytes: Buffer) => Promise<void> | void,
): Promise<Ending> {
  for await (const item of stream) {
    if (item.channel === 'message') return checked(execReply, item.value);
    await output(item.channel === STDERR_CHANNEL ? 'stderr' : 'stdout', item.bytes);
  }
  throw new RigyardError('action_failed', 'The guest did not say how the command ended.');
}

function textsOf(
  outputs: Record<OutputChannel, CappedOutput>,
  { guest, actionId }: ActionContext,
): Promise<GuestText[]> {
  const texts = Object.entries(outputs).map(async ([label, output]) => ({
    label,
    text: output.text + output.ending,
    whenCut:
      output.totalBytes > SPILL_AFTER_BYTES
        ? await spillNote(guest, `${SPILL_FOLDER}/${actionId}.${label}`, output.totalBytes)
        : undefined,
  }));
  return Promise.all(texts);
}

/** Feeds a command that has begun, passes its output on, and words its result. */
async function follow(
  { stream, state, inputBytes }: Resumed<Progress>,
  context: ActionContext,
  transcript = new Transcript(context, (state.unfinished ??= {})),
): Promise<ActionResult<Fields>> {
  const { guest, signal, io } = context;
  const { timeoutMs, sizes } = state;
  const outputs = { stdout: new CappedOutput(state.outputs.stdout), stderr: new CappedOutput(state.outputs.stderr) };
  using scope = new AbortScope(signal);
  scope.signal.addEventListener('abort', () => stream.close());
  // The guest keeps the time, so that output up to the kill is kept. This is for a guest that does not.
  if (timeoutMs !== undefined) scope.abortAfter(timeoutMs + guest.replyTimeoutMs, () => new Error('timed out'));

  const given = Buffer.from(state.stdin ?? '');
  const stdin = state.stdin === undefined && io ? io.input : context.underLock([given.subarray(inputBytes)]);
  sendBody(stream, stdin).catch((error: unknown) => scope.abort(error));

  const {
    stdout_bytes = sizes.stdout,
    stderr_bytes = sizes.stderr,
    ...ending
  } = await readToEnd(stream, (channel, bytes) => {
    sizes[channel] += bytes.length;
    if (channel === 'stderr' || !state.isBinary) transcript.add(bytes, channel);
    return io ? io.output(channel, bytes, scope.signal) : outputs[channel].add(bytes);
  }).catch((error: unknown): Ending => {
    if (!scope.signal.aborted) {
      if (!context.ended.aborted) transcript.end('It could not be run to its end.');
      throw error;
    }
    return { ...KILLED, timed_out: !signal.aborted && timeoutMs !== undefined };
  });

  const cancelled = signal.aborted;
  const silent = stdout_bytes + stderr_bytes === 0 ? ' It printed nothing.' : '';
  const timedOut = timeoutMs === undefined ? 'timed out' : `timed out after ${formatDuration(timeoutMs)}`;
  const late = [timedOut, ...(ending.ran_out_of ?? []).map(describeShortage)].join('. ');
  const how = cancelled ? 'was cancelled' : ending.timed_out ? late : describeExit(ending);
  transcript.end(ending.exit_code === 0 ? undefined : `It ${how}.`);
  return {
    summary: `The command ${how}.${silent}`,
    guestTexts: await textsOf(outputs, context),
    fields: {
      ...ending,
      stdout: outputs.stdout.text,
      stderr: outputs.stderr.text,
      truncated: outputs.stdout.truncated || outputs.stderr.truncated,
      cancelled,
    },
    // The chokepoint adds the size of a stream.
    record: { ...ending, stdin_bytes: given.length, stdout_bytes, stderr_bytes },
    typed: state.stdin,
    cancelled,
  };
}

export const exec = defineAction({
  description:
    'Run a command and wait for it. Each starts afresh: a cd or an export does not carry over. Use job_start for a server.',
  mutates: true,
  input: z
    .object({
      ...commandFields,
      stdin: textField(LIMITS.textFieldBytes).optional().describe('Its standard input'),
      timeout_ms: z
        .number()
        .int()
        .min(1)
        .max(MAX_TIMEOUT_MS)
        .optional()
        .describe('Kill it, with all that it started, after this long. Default: 10 minutes'),
    })
    .superRefine(requireOneCommand),
  record: (input) => ({
    ...recordCommand(input),
    stdin_bytes: input.stdin === undefined ? undefined : Buffer.byteLength(input.stdin),
    timeout_ms: input.timeout_ms,
  }),

  async run(input, context: ActionContext) {
    const { signal, actionId, io } = context;
    await requireUsers(context.guest, input.user, signal);
    // A caller that streams is there to cancel, and needs no default.
    const timeout_ms = input.timeout_ms ?? (io ? undefined : DEFAULT_TIMEOUT_MS);
    const spill = io ? undefined : { path: `${SPILL_FOLDER}/${actionId}`, after_bytes: SPILL_AFTER_BYTES };
    const state: Progress = { ...noProgress(), timeoutMs: timeout_ms, stdin: input.stdin, unfinished: {} };
    const stream = context.openLasting('exec', { ...commandOf(input), timeout_ms, spill }, state, signal);
    const transcript = new Transcript(context, state.unfinished).prompt(context, input);
    return follow({ stream, state, inputBytes: 0 }, context, transcript);
  },
  resume: follow,
  stateAfterCrash: noProgress,
});

/** Where Debian, Fedora, and Alpine and Arch keep it. At this level it logs each file that it opens, on stderr. */
const SFTP_SERVER =
  'PATH=$PATH:/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh:/usr/libexec exec sftp-server -e -l INFO';

export const sftp = defineAction({
  description: "Stream the SFTP protocol to and from the rig's sftp-server. The recording names each file.",
  mutates: true,
  streamOnly: true,
  streamsArchive: true,
  input: z.object({ user: userField }),
  record: (input) => input,
  async run({ user }, context: ActionContext) {
    await requireUsers(context.guest, user, context.signal);
    const state: Progress = { ...noProgress(), isBinary: true, unfinished: {} };
    const stream = context.openLasting('exec', { argv: ['/bin/sh', '-c', SFTP_SERVER], user }, state, context.signal);
    const transcript = new Transcript(context, state.unfinished).prompt(context, { command: 'sftp' });
    return follow({ stream, state, inputBytes: 0 }, context, transcript);
  },
  resume: follow,
  stateAfterCrash: () => ({ ...noProgress(), isBinary: true }),
});
