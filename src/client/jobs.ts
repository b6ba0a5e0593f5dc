import type { ActionInput, ActionOutput } from './actions.js';
import { type Command, fieldsOf } from './command.js';
import type { Abortable } from './endpoint.js';
import { signalOf } from './options.js';
import type { Rig } from './rig.js';

const READ_WAIT_MS = 30_000;

/** A command that runs in the background. */
export class Job {
  readonly #rig: Rig;

  /** @internal */
  constructor(
    rig: Rig,
    readonly number: number,
  ) {
    this.#rig = rig;
  }

  /** Yields its stdout and stderr together, from the oldest that the rig keeps until the job has ended. */
  async *output(options: Abortable = {}): AsyncGenerator<string> {
    for (let offset = 0, hasMore = true; hasMore; ) {
      const read = await this.#read(offset, options);
      if (read.output !== '') yield read.output;
      offset = read.next_offset;
      hasMore = read.running || read.unread_bytes > 0;
    }
  }

  /** Waits until it has ended, and gives its `exit_code` and `signal`. */
  async wait(options: Abortable = {}): Promise<Pick<ActionOutput<'job_read'>, 'exit_code' | 'signal'>> {
    for (let offset = 0; ; ) {
      const { running, exit_code, signal, next_offset, unread_bytes } = await this.#read(offset, options);
      if (!running) return { exit_code, signal };
      offset = next_offset + unread_bytes;
    }
  }

  /** Writes to its standard input. With `close`, that input then ends. */
  async write(stdin: string, { signal, ...fields }: Abortable & { close?: boolean } = {}): Promise<void> {
    await this.#rig.act({ action: 'job_input', job: this.number, stdin, ...fields }, { signal });
  }

  /** Stops it and all that it started. */
  async stop(options: Abortable = {}): Promise<void> {
    await this.#rig.act({ action: 'job_stop', job: this.number }, options);
  }

  #read(offset: number, options: Abortable): Promise<ActionOutput<'job_read'>> {
    const request = { job: this.number, offset, wait_ms: READ_WAIT_MS };
    return this.#rig.act({ action: 'job_read', ...request }, { signal: signalOf(options) });
  }
}

/** The background commands of a rig. */
export class Jobs {
  readonly #rig: Rig;

  /** @internal */
  constructor(rig: Rig) {
    this.#rig = rig;
  }

  /** Starts a command line in bash, or an array without a shell. */
  async start(
    command: Command,
    { signal, ...fields }: Omit<ActionInput<'job_start'>, 'command' | 'argv'> & Abortable = {},
  ): Promise<Job> {
    return this.get((await this.#rig.act({ action: 'job_start', ...fieldsOf(command), ...fields }, { signal })).job);
  }

  /** A handle on a job that was started earlier. */
  get(number: number): Job {
    return new Job(this.#rig, number);
  }

  /** Those that run, and those that have ended lately. */
  async list(options: Abortable = {}): Promise<ActionOutput<'job_list'>['jobs']> {
    return (await this.#rig.act({ action: 'job_list' }, options)).jobs;
  }
}
