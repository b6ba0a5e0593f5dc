import { z } from 'zod';
import { describeShortage, STDERR_CHANNEL } from '../../../plugin/guest-side.js';
import {
  AbortScope,
  type ActionContext,
  checked,
  defineAction,
  formatDuration,
  type GuestStream,
  type GuestText,
  LIMITS,
  type OutputChannel,
  RigyardError,
  sendBody,
  textField,
  UNCUT_GUEST_CHARS,
} from '../../../plugin/index.js';
import { CappedOutput } from './capped-output.js';
import { commandFields, commandOf, describeExit, exitReply, recordCommand, requireOneCommand } from './command.js';
import { Transcript } from './transcript.js';

const DEFAULT_TIMEOUT_MS = 10 * 60_000;
const MAX_TIMEOUT_MS = 7 * 86_400_000;
const SPILL_FOLDER = '/var/tmp/rigyard-output';

const execReply = exitReply.extend({ timed_out: z.boolean() });
type Ending = z.infer<typeof execReply>;
const KILLED: Ending = { exit_code: null, signal: 'SIGKILL', timed_out: false };

async function follow(
  stream: GuestStream,
  output: (channel: OutputChannel, bytes: Buffer) => Promise<void> | void,
): Promise<Ending> {
  for await (const item of stream) {
    if (item.channel === 'message') return checked(execReply, item.value);
    await output(item.channel === STDERR_CHANNEL ? 'stderr' : 'stdout', item.bytes);
  }
  throw new RigyardError('action_failed', 'The guest did not say how the command ended.');
}

function textsOf(outputs: Record<OutputChannel, CappedOutput>, spillPath: string): GuestText[] {
  return Object.entries(outputs).map(([label, output]) => ({
    label,
    text: output.text + output.ending,
    whenCut: `It had ${output.totalBytes} bytes. Read or search ${spillPath}.${label} for the rest.`,
  }));
}

export const exec = defineAction({
  description:
    'Run a command as root and wait for it. Each starts afresh: a cd or an export does not carry over. Use job_start for a server.',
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
    const { guest, signal, actionId, io } = context;
    // A caller that streams is there to cancel, and needs no default.
    const timeout_ms = input.timeout_ms ?? (io ? undefined : DEFAULT_TIMEOUT_MS);
    const path = `${SPILL_FOLDER}/${actionId}`;
    const spill = io ? undefined : { path, after_bytes: UNCUT_GUEST_CHARS / 2 };
    using scope = new AbortScope(signal);
    // The guest keeps the time, so that output up to the kill is kept. This is for a guest that does not.
    if (timeout_ms !== undefined) scope.abortAfter(timeout_ms + guest.replyTimeoutMs, () => new Error('timed out'));

    using stream = guest.open('exec', { ...commandOf(input), timeout_ms, spill }, scope.signal);
    const stdin = input.stdin === undefined && io ? io.input : [Buffer.from(input.stdin ?? '')];
    sendBody(stream, stdin).catch((error: unknown) => scope.abort(error));

    const outputs = { stdout: new CappedOutput(), stderr: new CappedOutput() };
    const streamed = { stdout: 0, stderr: 0 };
    const transcript = new Transcript(context).prompt(context, input);
    const ending = await follow(stream, (channel, bytes) => {
      streamed[channel] += bytes.length;
      transcript.add(bytes);
      return io ? io.output(channel, bytes, scope.signal) : outputs[channel].add(bytes);
    }).catch((error: unknown) => {
      if (!scope.signal.aborted) {
        transcript.end('It could not be run to its end.');
        throw error;
      }
      return { ...KILLED, timed_out: !signal.aborted && timeout_ms !== undefined };
    });

    const cancelled = signal.aborted;
    const limit = formatDuration(timeout_ms ?? 0);
    const silent = streamed.stdout + streamed.stderr === 0 ? ' It printed nothing.' : '';
    const late = [`timed out after ${limit}`, ...(ending.ran_out_of ?? []).map(describeShortage)].join('. ');
    const how = cancelled ? 'was cancelled' : ending.timed_out ? late : describeExit(ending);
    transcript.end(ending.exit_code === 0 ? undefined : `It ${how}.`);
    return {
      summary: `The command ${how}.${silent}`,
      guestTexts: textsOf(outputs, path),
      fields: {
        ...ending,
        stdout: outputs.stdout.text,
        stderr: outputs.stderr.text,
        truncated: outputs.stdout.truncated || outputs.stderr.truncated,
        cancelled,
      },
      record: { ...ending, stdout_bytes: streamed.stdout, stderr_bytes: streamed.stderr },
      typed: input.stdin,
      cancelled,
    };
  },
});
