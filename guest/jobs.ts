import { EventEmitter, once } from 'node:events';
import { bytesOf, LinkError } from '../src/protocol/link.js';
import { countOutput } from './activity.js';
import { feed, type PipedProcess, startPiped } from './piped-process.js';
import { type Exit, signalTree } from './processes.js';
import type { Services } from './service.js';

const KEPT_OUTPUT_BYTES = 1024 * 1024;
const MAX_CHARACTER_BYTES = 4;
const LINE_START_BYTES = 4096;
const MAX_JOBS = 64;
const STOP_GRACE_MS = 2000;

/** A command in the background. It lives in the guest, and outlasts the link. */
class Job {
  readonly changes = new EventEmitter().setMaxListeners(0);
  exit: Exit | undefined;
  /** Offsets count all the output that there has ever been. */
  firstOffset = 0;
  endOffset = 0;
  /** Where each reader stopped. */
  readonly readOffsets = new Map<string, number>();
  private readonly chunks: Buffer[] = [];

  constructor(
    readonly id: number,
    readonly command: string,
    readonly process: PipedProcess,
  ) {
    const [output] = process.outputs;
    const listen = (): void => void output?.socket.on('data', (bytes: Buffer) => this.append(bytes));
    listen();
    void process.exited.then((exit) => {
      this.exit = exit;
      process.stdin.destroy();
      if (output) this.append(output.takeRest());
      listen();
    });
  }

  get status(): object {
    const command = this.command.slice(0, 200);
    return { job: this.id, command, running: !this.exit, exit_code: null, signal: null, ...this.exit };
  }

  slice(offset: number, maxBytes: number): Buffer {
    const rest = Buffer.concat(this.chunks).subarray(offset - this.firstOffset);
    const bytes = rest.subarray(0, maxBytes);
    return this.exit && bytes.length === rest.length ? bytes : bytes.subarray(0, wholeCharacters(bytes));
  }

  /** What the line at that offset has before it. Null if that is not known. */
  lineStart(offset: number): string | null {
    const from = Math.max(this.firstOffset, offset - LINE_START_BYTES);
    const before = this.slice(from, offset - from);
    const start = before.lastIndexOf('\n') + 1;
    return start > 0 || from === 0 ? before.subarray(start).toString() : null;
  }

  async changed(waitMs: number): Promise<void> {
    // Running out of time is an answer too.
    await once(this.changes, 'change', { signal: AbortSignal.timeout(waitMs) }).catch(() => {});
  }

  private append(bytes: Buffer): void {
    countOutput(bytes.length);
    this.chunks.push(bytes);
    this.endOffset += bytes.length;
    while (this.endOffset - this.firstOffset > KEPT_OUTPUT_BYTES) this.firstOffset += this.chunks.shift()?.length ?? 0;
    this.changes.emit('change');
  }
}

/** The length without a last UTF-8 character that is not all there yet. */
function wholeCharacters(bytes: Buffer): number {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const leadingOnes = Math.clz32(~(bytes.readUInt8(bytes.length - back) << 24));
    if (leadingOnes !== 1) return leadingOnes > back && leadingOnes <= 4 ? bytes.length - back : bytes.length;
  }
  return bytes.length;
}

const jobs = new Map<number, Job>();
let lastId = 0;

function find(id: number): Job {
  const job = jobs.get(id);
  if (!job) throw new LinkError('ENOJOB', String(id));
  return job;
}

export const jobServices: Services<'job.start' | 'job.read' | 'job.input' | 'job.stop' | 'job.list'> = {
  async 'job.start'(request) {
    if (jobs.size >= MAX_JOBS) {
      const ended = [...jobs.values()].find((job) => job.exit);
      if (!ended) throw new LinkError('EJOBS', String(MAX_JOBS));
      jobs.delete(ended.id);
    }
    const process = await startPiped(request, 'merged');
    const words = request.argv[1] === '-c' ? request.argv.slice(2) : request.argv;
    const job = new Job(++lastId, words.join(' '), process);
    jobs.set(job.id, job);
    return job.status;
  },

  async 'job.read'(request, stream) {
    const job = find(request.job);
    const wanted = Math.min(request.offset ?? job.readOffsets.get(request.reader) ?? 0, job.endOffset);
    // A part of a character is nothing to give yet.
    const isEmpty = job.endOffset - wanted < MAX_CHARACTER_BYTES && job.slice(wanted, MAX_CHARACTER_BYTES).length === 0;
    if (isEmpty && !job.exit) await job.changed(request.wait_ms);
    // Output that no one would get stays unread.
    stream.closed.throwIfAborted();
    const offset = Math.max(wanted, job.firstOffset);
    const bytes = job.slice(offset, request.max_bytes);
    const next = offset + bytes.length;
    // A read from a given offset leaves the reader's place alone.
    if (request.offset === undefined) job.readOffsets.set(request.reader, next);
    const reply = {
      ...job.status,
      dropped_bytes: offset - wanted,
      next_offset: next,
      unread_bytes: job.endOffset - next,
      line_start: job.lineStart(offset),
    };
    await stream.send(bytes);
    return reply;
  },

  async 'job.input'(request, stream) {
    const job = find(request.job);
    if (job.process.stdin.destroyed) throw new LinkError('EPIPE', 'The input is closed.');
    await feed(job.process.stdin, bytesOf(stream));
    if (request.close) job.process.stdin.destroy();
    return job.status;
  },

  async 'job.stop'(request) {
    const job = find(request.job);
    const { pid, exited } = job.process;
    signalTree(pid, 'SIGTERM');
    const timer = setTimeout(signalTree, STOP_GRACE_MS, pid, 'SIGKILL');
    await exited;
    clearTimeout(timer);
    signalTree(pid, 'SIGKILL');
    return job.status;
  },

  'job.list': () => ({ jobs: [...jobs.values()].map((job) => job.status) }),
};
