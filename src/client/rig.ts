import type { HistoryEvent } from '../events/typed.js';
import type { AskInfo } from '../protocol/asks.js';
import type { CheckpointInfo, ForkRequest, PromoteRequest, Rewound } from '../protocol/checkpoints.js';
import type { SecretInfo } from '../protocol/credentials.js';
import type { EgressInfo } from '../protocol/egress.js';
import { RigyardError } from '../protocol/errors.js';
import type { HistoryPage } from '../protocol/history.js';
import type { PortInfo } from '../protocol/ports.js';
import type { OpenedRig } from '../protocol/recording.js';
import type { AskRequest, ForwardRequest, RulesChange } from '../protocol/requests.js';
import type { RescueInfo } from '../protocol/rescues.js';
import { type RigInfo, whyGone } from '../protocol/rig.js';
import type { ActionInput, ActionName, ActionOutput } from './actions.js';
import { bisect, type Bisection, type BisectOptions } from './bisect.js';
import type { Channel } from './channel.js';
import { type Command, type ExecFields, type ExecOptions, fieldsOf, OutputText } from './command.js';
import type { Abortable, Endpoint, Query } from './endpoint.js';
import { only, signalOf } from './options.js';
import { Picture } from './picture.js';
import { Recording } from './recording.js';
import { Rescue } from './rescue.js';
import { type StreamOptions, streamAction } from './streamed-action.js';
import { Terminal, type TerminalOptions } from './terminal.js';
import type { Bytes } from './transport.js';
import { ViewChannel } from './view-channel.js';

const TERMINAL_RESET = new TextEncoder().encode('\x1bc');

/** What the server gives a command that is not streamed. */
const EXEC_TIMEOUT_MS = 10 * 60_000;

export interface BootOptions extends Abortable {
  onStage?: (stage: string) => void;
}

/** @internal */
export async function awaitBoot(rig: Rig, last: RigInfo, { signal, onStage }: BootOptions): Promise<RigInfo> {
  let info = last;
  for (let told: string | undefined; info.state === 'booting'; info = await rig.changed(info.version, { signal })) {
    if (info.stage !== null && info.stage !== told) onStage?.((told = info.stage));
  }
  if (info.close_reason) throw new RigyardError('rig_closed', whyGone(info), info.failure?.console_tail);
  return info;
}

/** A handle on one rig. With `await using`, the rig closes at the end of the block, and its work is thrown away. */
export class Rig implements AsyncDisposable {
  readonly recording: Recording;
  readonly #endpoint: Endpoint;

  /** @internal */
  constructor(
    endpoint: Endpoint,
    readonly id: string,
  ) {
    this.recording = new Recording(endpoint, id);
    this.#endpoint = endpoint;
  }

  /** As it stands now, or as it stood after the event of that version. */
  info(version?: number): Promise<RigInfo> {
    return this.#endpoint.call('GET /v1/rigs/:id', { id: this.id, query: { version } });
  }

  /** Waits until it is past that version. If nothing happens for a while, gives it as it is. */
  async changed(version: number, options: Abortable = {}): Promise<RigInfo> {
    const signal = signalOf(options);
    return this.#endpoint.call('GET /v1/rigs/:id', { id: this.id, query: { newer_than: version }, signal });
  }

  /** Waits until it has booted, and throws if it failed or closed. */
  async ready(options: BootOptions = {}): Promise<RigInfo> {
    return awaitBoot(this, await this.info(), only(options, 'signal', 'onStage'));
  }

  /** Aborting cancels the action. */
  async act<Name extends ActionName>(
    request: { action: Name } & ActionInput<Name>,
    options: Abortable = {},
  ): Promise<ActionOutput<Name>> {
    const signal = signalOf(options);
    const reply = await this.#endpoint.call('POST /v1/rigs/:id/actions', { id: this.id, body: request, signal });
    return reply as ActionOutput<Name>;
  }

  /** Runs a command line in bash, or an array without a shell. `onStdout` and `onStderr` get its output as it comes. */
  async exec(command: Command, options: ExecOptions = {}): Promise<ActionOutput<'exec'>> {
    const { signal, onStdout, onStderr, ...fields } = options;
    const request = { ...fieldsOf(command), ...fields };
    if (!onStdout && !onStderr) return this.act({ action: 'exec', ...request }, { signal });
    const { stdin: input, timeout_ms = EXEC_TIMEOUT_MS } = fields;
    const [stdout, stderr] = [new OutputText(onStdout), new OutputText(onStderr)];
    const reply = await this.stream(
      { action: 'exec', ...request, stdin: undefined, timeout_ms },
      { input, signal, onOutput: (channel, bytes) => (channel === 'stdout' ? stdout : stderr).add(bytes) },
    );
    await Promise.all([stdout.add(), stderr.add()]);
    return { ...reply, stdout: stdout.text, stderr: stderr.text, truncated: stdout.truncated || stderr.truncated };
  }

  /** Runs an action with its input and output streamed, and so without limit. */
  async stream<Name extends ActionName>(
    request: { action: Name } & ActionInput<Name>,
    options: StreamOptions = {},
  ): Promise<ActionOutput<Name>> {
    only(options, 'input', 'onOutput', 'onStarted', 'onProgress', 'ask', 'signal');
    const channel = await this.#endpoint.connect('GET /v1/rigs/:id/actions', {
      id: this.id,
      query: { ask: options.ask },
    });
    return (await streamAction(channel, request, options)) as ActionOutput<Name>;
  }

  /** Cancels a running action, whose caller gets what it had produced. */
  async cancel(actionId: string): Promise<void> {
    await this.#endpoint.call('DELETE /v1/rigs/:id/actions/:action_id', { id: this.id, action_id: actionId });
  }

  /** Writes text, bytes or a stream to a file. The old file is replaced only once the new one is whole. */
  async upload(path: string, bytes: Bytes, options: Abortable & { mode?: number } = {}): Promise<void> {
    const { mode, signal } = only(options, 'mode', 'signal');
    const query = { path, mode: mode === undefined ? undefined : (mode & 0o777).toString(8).padStart(3, '0') };
    await this.#endpoint.call('PUT /v1/rigs/:id/files', { id: this.id, query, bytes, signal });
  }

  /** Streams a file. Reading it throws if the file does not arrive whole. */
  async download(path: string, options: Abortable = {}): Promise<AsyncIterable<Uint8Array> & { mode: number }> {
    const signal = signalOf(options);
    const response = await this.#endpoint.download('GET /v1/rigs/:id/files', { id: this.id, query: { path }, signal });
    return Object.assign(response, { mode: Number.parseInt(String(response.headers['rigyard-mode']), 8) });
  }

  /** Attaches to one of its terminals, and starts a shell there if there is none. */
  async terminal(options: TerminalOptions = {}): Promise<Terminal> {
    only(options, 'pty', 'cols', 'rows', 'sizes', 'answers', 'user', 'existing');
    return new Terminal(await this.#view('terminal', options, TERMINAL_RESET));
  }

  /** The live picture of a rig that has a screen. With a size, the screen takes it. */
  async picture(options: { width?: number; height?: number; sound?: boolean } = {}): Promise<Picture> {
    return new Picture(await this.#view('view', only(options, 'width', 'height', 'sound')));
  }

  async #view(name: string, query: Query, blank?: Uint8Array): Promise<ViewChannel> {
    const request = { id: this.id, query };
    const open = (): Promise<Channel> => this.#endpoint.connectUnlisted(`GET /v1/rigs/:id/${name}`, request);
    return new ViewChannel(await open(), open, blank);
  }

  /** The rules that apply to it, by source. */
  egress(): Promise<EgressInfo> {
    return this.#endpoint.call('GET /v1/rigs/:id/egress', { id: this.id });
  }

  /** Replaces its own rules. */
  setEgress(allow: string[]): Promise<EgressInfo> {
    return this.#endpoint.call('PUT /v1/rigs/:id/egress', { id: this.id, body: { allow } });
  }

  /** Adds or removes some of its own rules, and leaves the others. */
  changeEgress(body: RulesChange): Promise<EgressInfo> {
    return this.#endpoint.call('POST /v1/rigs/:id/egress', { id: this.id, body });
  }

  /** Those of its workspace, and then its own. */
  async secrets(): Promise<SecretInfo[]> {
    return (await this.#endpoint.call('GET /v1/rigs/:id/secrets', { id: this.id })).secrets;
  }

  /** Sets a secret that only this rig and its opener's forks of it have. It is removed when they have ended. */
  setSecret(name: string, body: { value: string; hosts: string[] }): Promise<SecretInfo> {
    return this.#endpoint.call('PUT /v1/rigs/:id/secrets/:name', { id: this.id, name, body });
  }

  /** Removes a secret of its own. */
  removeSecret(name: string): Promise<SecretInfo> {
    return this.#endpoint.call('DELETE /v1/rigs/:id/secrets/:name', { id: this.id, name });
  }

  /** Opens an ask, without waiting for its answer. Null if it asks for hosts that the rig reaches already. */
  async ask(request: AskRequest): Promise<AskInfo | null> {
    return (await this.#endpoint.call('POST /v1/rigs/:id/asks', { id: this.id, body: request })).ask;
  }

  /** With `wait`, waits a while for its answer first. */
  async askInfo(id: string, options: Abortable & { wait?: boolean } = {}): Promise<AskInfo> {
    const { wait, signal } = only(options, 'wait', 'signal');
    return this.#endpoint.call('GET /v1/rigs/:id/asks/:ask', { id: this.id, ask: id, query: { wait }, signal });
  }

  /** Answers an ask. For a person. */
  answer(id: string, answer: string | string[]): Promise<AskInfo> {
    return this.#endpoint.call('POST /v1/rigs/:id/asks/:ask/answer', { id: this.id, ask: id, body: { answer } });
  }

  /** The ports on which its programs listen, and where each is forwarded. */
  async ports(): Promise<PortInfo[]> {
    return (await this.#endpoint.call('GET /v1/rigs/:id/ports', { id: this.id })).ports;
  }

  /** Keeps a port of the rig forwarded, and shares or names it. Gives all of the rig's ports. */
  async forward(port: number, body: ForwardRequest = {}): Promise<PortInfo[]> {
    return (await this.#endpoint.call('PUT /v1/rigs/:id/ports/:port', { id: this.id, port, body })).ports;
  }

  /** Ends a forward, and gives the other ports. */
  async removeForward(port: number): Promise<PortInfo[]> {
    return (await this.#endpoint.call('DELETE /v1/rigs/:id/ports/:port', { id: this.id, port })).ports;
  }

  /** Copies it into new rigs, each in a fresh slot, and gives them once all are ready. */
  async fork(body: ForkRequest = {}, options: Abortable = {}): Promise<this[] & { text: string }> {
    const signal = signalOf(options);
    const { rigs, text } = await this.#endpoint.call('POST /v1/rigs/:id/fork', { id: this.id, body, signal });
    const SameKind = this.constructor as typeof Rig;
    const forks = rigs.map(({ id }) => new SameKind(this.#endpoint, id));
    return Object.defineProperty(forks, 'text', { value: text }) as this[] & { text: string };
  }

  /** Saves the running machine under that name. */
  async checkpoint(name?: string, options: Abortable = {}): Promise<CheckpointInfo & { text: string }> {
    const signal = signalOf(options);
    return this.#endpoint.call('POST /v1/rigs/:id/checkpoints', { id: this.id, body: { name }, signal });
  }

  /** Returns it to the checkpoint or step of that name or id, or else to its last named checkpoint. */
  async rewind(checkpoint?: string, options: Abortable = {}): Promise<RigInfo & Rewound> {
    const signal = signalOf(options);
    return this.#endpoint.call('POST /v1/rigs/:id/rewind', { id: this.id, body: { checkpoint }, signal });
  }

  /** Returns it to the step before its last change. */
  async undo(options: Abortable = {}): Promise<RigInfo & Rewound> {
    const signal = signalOf(options);
    return this.#endpoint.call('POST /v1/rigs/:id/rewind', { id: this.id, body: { undo: true }, signal });
  }

  /** The checkpoints that the server has taken by itself, oldest first. */
  async steps(): Promise<CheckpointInfo[]> {
    return (await this.#endpoint.call('GET /v1/checkpoints', { query: { rig: this.id, automatic: true } })).checkpoints;
  }

  /** Finds the first step after which the command fails. It runs the command in forks, and leaves this rig as it is. */
  async bisect(command: Command, { onTried, signal, ...fields }: BisectOptions & ExecFields = {}): Promise<Bisection> {
    const runAt = async (step: CheckpointInfo | null): Promise<ActionOutput<'exec'>> => {
      const [made] = await this.fork({ checkpoint: step?.id }, { signal });
      await using fork = made as Rig;
      return await fork.exec(command, { ...fields, signal });
    };
    const { last_step } = await this.info();
    return bisect(await this.steps(), last_step, runAt, onTried);
  }

  /** Puts this fork in its parent's place, and closes it. Gives the parent, which keeps its id, slot, ports and names. */
  async promote(body: PromoteRequest = {}, options: Abortable = {}): Promise<RigInfo & Omit<Rewound, 'not_undone'>> {
    const signal = signalOf(options);
    return this.#endpoint.call('POST /v1/rigs/:id/promote', { id: this.id, body, signal });
  }

  /** Its ancestors and all their descendants, live or not, oldest first. */
  async family(): Promise<OpenedRig[]> {
    return (await this.#endpoint.call('GET /v1/rigs/:id/family', { id: this.id })).rigs;
  }

  /** Freezes it until its next action. */
  park(): Promise<RigInfo> {
    return this.#endpoint.call('POST /v1/rigs/:id/park', { id: this.id });
  }

  /** From now on it hibernates where it would close. Its lifetime is set once, so a repeat changes nothing. */
  makeLasting(): Promise<RigInfo> {
    return this.#endpoint.call('PUT /v1/rigs/:id/lasting', { id: this.id });
  }

  /** Resolves once a lasting rig is on disk, and its processes are gone. Its next action wakes it. */
  async hibernate(options: Abortable = {}): Promise<RigInfo> {
    const signal = signalOf(options);
    return this.#endpoint.call('POST /v1/rigs/:id/hibernate', { id: this.id, signal });
  }

  /** From now on others can only observe. For a person. */
  takeControl(): Promise<RigInfo> {
    return this.#endpoint.call('POST /v1/rigs/:id/control', { id: this.id });
  }

  /** Hands control back. */
  releaseControl(): Promise<RigInfo> {
    return this.#endpoint.call('DELETE /v1/rigs/:id/control', { id: this.id });
  }

  /** Yields its events in order. */
  async *history(afterVersion = 0): AsyncGenerator<HistoryEvent> {
    for (let after: number | null = afterVersion; after !== null; ) {
      const page: HistoryPage = await this.#endpoint.call('GET /v1/rigs/:id/events', { id: this.id, query: { after } });
      yield* page.events as HistoryEvent[];
      after = page.next;
    }
  }

  /** The work that was saved from it, oldest first. */
  async rescues(): Promise<RescueInfo[]> {
    return (await this.#endpoint.call('GET /v1/rescues', { query: { rig: this.id } })).rescues;
  }

  /** A handle on one of those. */
  rescue(id: string): Rescue {
    return new Rescue(this.#endpoint, id);
  }

  /** Resolves when it is gone. Work that was not carried back is rescued, unless it is to `discard` that. */
  async close(options: { discard?: boolean } = {}): Promise<RigInfo> {
    const { discard } = only(options, 'discard');
    return this.#endpoint.call('DELETE /v1/rigs/:id', { id: this.id, query: { discard } });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close({ discard: true });
  }
}
