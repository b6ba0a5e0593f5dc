import { z } from 'zod';
import {
  type ActionContext,
  type ActionResult,
  afterCut,
  beforeCut,
  checked,
  defineAction,
  LIMITS,
  type Resumed,
  RigyardError,
  textField,
  UNCUT_GUEST_CHARS,
} from '../../../plugin/index.js';
import { readPromptly } from '../read-promptly.js';
import { readerOf } from '../reader.js';
import {
  commandFields,
  commandOf,
  describeExit,
  exitReply,
  recordCommand,
  requireOneCommand,
  requireUsers,
} from './command.js';
import { Transcript } from './transcript.js';

const count = z.number().int().min(0);
const jobStatus = exitReply.extend({ job: count, command: z.string().max(200), running: z.boolean() });
type JobStatus = z.infer<typeof jobStatus>;
const readReply = jobStatus.extend({ dropped_bytes: count, next_offset: count, unread_bytes: count });
const guestReadReply = readReply.extend({ line_start: z.string().max(8192).nullable().default('') });

const job = z.number().int().min(1).describe('The number that job_start gave');

function describeJob(status: JobStatus): string {
  return `Job ${status.job} ${status.running ? 'is running' : describeExit(status)}.`;
}

function resultOf(status: JobStatus): ActionResult<JobStatus> {
  const { command: _guestText, ...record } = status;
  return { summary: describeJob(status), fields: status, record };
}

const job_start = defineAction({
  description: 'Start a command in the background, and get its job number.',
  mutates: true,
  input: z.object(commandFields).superRefine(requireOneCommand),
  record: recordCommand,
  async run(input, context) {
    await requireUsers(context.guest, input.user, context.signal);
    const status = await context.guest.call('job.start', commandOf(input), jobStatus, { signal: context.signal });
    new Transcript(context).prompt(context, input, ' &');
    return resultOf(status);
  },
});

interface Reading {
  job: number;
  waitMs: number;
  bytes: Buffer;
}

function readOutput(
  { stream, state }: Omit<Resumed<Reading>, 'inputBytes'>,
  context: ActionContext,
): Promise<ActionResult<z.infer<typeof readReply> & { output: string }>> {
  return readPromptly(context, state.waitMs, async () => {
    for await (const item of stream) {
      if (item.channel !== 'message') {
        state.bytes = Buffer.concat([state.bytes, item.bytes]).subarray(0, UNCUT_GUEST_CHARS);
        continue;
      }
      const { line_start, ...reply } = checked(guestReadReply, item.value);
      const output = state.bytes.toString();
      // A read can start or end inside a secret. The recording gets whole lines, in which the mask can find it.
      const lines = line_start === null ? afterCut(output) : line_start + output;
      const recorded = reply.running || reply.unread_bytes > 0 ? beforeCut(lines) : lines;
      if (recorded !== '') {
        const transcript = new Transcript(context).prompt(context, { command: `# the output of job ${state.job}` });
        transcript.add(Buffer.from(recorded));
        transcript.end();
      }
      const summary = [
        describeJob(reply),
        reply.dropped_bytes > 0 && `${reply.dropped_bytes} older bytes were not kept.`,
        reply.unread_bytes > 0 && `${reply.unread_bytes} more bytes are waiting: read again.`,
        output === '' && 'There is no new output.',
      ];
      return {
        summary: summary.filter(Boolean).join(' '),
        guestTexts: [{ label: 'output', text: output, recorded }],
        fields: { ...reply, output },
      };
    }
    throw new RigyardError('action_failed', "The guest's reply was malformed.");
  });
}

const job_read = defineAction({
  description: "Read a job's output (stdout and stderr together) from where you last stopped.",
  mutates: false,
  watches: () => true,
  input: z.object({
    job,
    offset: count.optional().describe('The byte to start at; 0 reads again from the start'),
    wait_ms: count.max(LIMITS.waitMs).optional().describe('How long to wait if there is no new output'),
  }),
  record: (input) => input,
  run({ job, offset, wait_ms = 0 }, context) {
    const state: Reading = { job, waitMs: wait_ms, bytes: Buffer.alloc(0) };
    const request = { job, reader: readerOf(context), offset, wait_ms, max_bytes: UNCUT_GUEST_CHARS };
    return readOutput({ stream: context.openLasting('job.read', request, state, context.signal), state }, context);
  },
  resume: readOutput,
});

const job_input = defineAction({
  description: "Write to a job's standard input.",
  mutates: true,
  input: z.object({
    job,
    stdin: textField(LIMITS.textFieldBytes).default('').describe('What to write. End a line with a newline'),
    close: z.boolean().default(false).describe('End its input afterwards'),
  }),
  record: ({ job, stdin, close }) => ({ job, stdin_bytes: Buffer.byteLength(stdin), close }),
  async run({ job, stdin, close }, { guest, signal }) {
    const body = Buffer.from(stdin);
    const result = resultOf(await guest.call('job.input', { job, close }, jobStatus, { signal, body }));
    return {
      ...result,
      record: { ...result.record, stdin_bytes: body.length },
      typed: stdin,
      typedInto: { stream: `job:${job}`, isEnded: close },
    };
  },
});

const job_stop = defineAction({
  description: 'Stop a job and all that it started: SIGTERM, then SIGKILL.',
  mutates: true,
  input: z.object({ job }),
  record: (input) => input,
  run: async (input, { guest, signal }) => resultOf(await guest.call('job.stop', input, jobStatus, { signal })),
});

const job_list = defineAction({
  description: 'List the jobs.',
  mutates: false,
  watches: () => true,
  input: z.object({}),
  record: () => ({}),
  async run(_input, { guest, signal }) {
    const { jobs } = await guest.call('job.list', {}, z.object({ jobs: z.array(jobStatus).max(1000) }), { signal });
    const text = jobs.map((status) => `${describeJob(status)} ${status.command}`).join('\n');
    return { summary: `Jobs: ${jobs.length}.`, guestTexts: [{ label: 'jobs', text }], fields: { jobs } };
  },
});

export const jobActions = { job_start, job_read, job_input, job_stop, job_list };
