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
import type { Abortable, Endpoint, Query } from './endpoint.js';
import { Picture } from './picture.js';
import { Recording } from './recording.js';
import { Rescue } from './rescue.js';
import { type StreamOptions, streamAction } from './streamed-action.js';
import { Terminal, type TerminalOptions } from './terminal.js';
import type { Bytes } from './transport.js';
import { ViewChannel } from './view-channel.js';

const TERMINAL_RESET = new TextEncoder().encode('\x1bc');

type ExecFields = Omit<ActionInput<'exec'>, 'command' | 'argv'>;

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
  changed(version: number, { signal }: Abortable = {}): Promise<RigInfo> {
    return this.#endpoint.call('GET /v1/rigs/:id', { id: this.id, query: { newer_than: version }, signal });
  }

  /** Waits until it has booted, and throws if it failed or closed. */
  async ready(options: BootOptions = {}): Promise<RigInfo> {
    return awaitBoot(this, await this.info(), options);
  }

  /** Aborting cancels the action. */
  async act<Name extends ActionName>(
    request: { action: Name } & ActionInput<Name>,
    { signal }: Abortable = {},
  ): Promise<ActionOutput<Name>> {
    const reply = await this.#endpoint.call('POST /v1/rigs/:id/actions', { id: this.id, body: request, signal });
    return reply as ActionOutput<Name>;
  }

  /** Runs a command line in bash, or an array without a shell. */
  exec(command: string | string[], { signal, ...fields }: ExecFields & Abortable = {}): Promise<ActionOutput<'exec'>> {
    const what = typeof command === 'string' ? { command } : { argv: command };
    return this.act({ action: 'exec', ...what, ...fields }, { signal });
  }

  /** Runs an action with its input and output streamed, and so without limit. */
  async stream<Name extends ActionName>(
    request: { action: Name } & ActionInput<Name>,
    options: StreamOptions = {},
  ): Promise<ActionOutput<Name>> {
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

  async upload(path: string, bytes: Bytes, { mode, signal }: Abortable & { mode?: number } = {}): Promise<void> {
    const query = { path, mode: mode === undefined ? undefined : (mode & 0o777).toString(8).padStart(3, '0') };
    await this.#endpoint.call('PUT /v1/rigs/:id/files', { id: this.id, query, bytes, signal });
  }

  /** Reading it throws if the file does not arrive whole. */
  async download(path: string, { signal }: Abortable = {}): Promise<AsyncIterable<Uint8Array> & { mode: number }> {
    const response = await this.#endpoint.download('GET /v1/rigs/:id/files', { id: this.id, query: { path }, signal });
    return Object.assign(response, { mode: Number.parseInt(String(response.headers['rigyard-mode']), 8) });
  }

  async terminal(options: TerminalOptions = {}): Promise<Terminal> {
    return new Terminal(await this.#view('terminal', options, TERMINAL_RESET));
  }

  /** The live picture of a rig that has a screen. With a size, the screen takes it. */
  async picture(options: { width?: number; height?: number; sound?: boolean } = {}): Promise<Picture> {
    return new Picture(await this.#view('view', options));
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

  removeSecret(name: string): Promise<SecretInfo> {
    return this.#endpoint.call('DELETE /v1/rigs/:id/secrets/:name', { id: this.id, name });
  }

  /** Opens an ask, without waiting for its answer. Null if it asks for hosts that the rig reaches already. */
  async ask(request: AskRequest): Promise<AskInfo | null> {
    return (await this.#endpoint.call('POST /v1/rigs/:id/asks', { id: this.id, body: request })).ask;
  }

  /** With `wait`, waits a while for its answer first. */
  askInfo(id: string, { wait, signal }: Abortable & { wait?: boolean } = {}): Promise<AskInfo> {
    return this.#endpoint.call('GET /v1/rigs/:id/asks/:ask', { id: this.id, ask: id, query: { wait }, signal });
  }

  answer(id: string, answer: string | string[]): Promise<AskInfo> {
    return this.#endpoint.call('POST /v1/rigs/:id/asks/:ask/answer', { id: this.id, ask: id, body: { answer } });
  }

  async ports(): Promise<PortInfo[]> {
    return (await this.#endpoint.call('GET /v1/rigs/:id/ports', { id: this.id })).ports;
  }

  /** Keeps a port of the rig forwarded, and shares or names it. Gives all of the rig's ports. */
  async forward(port: number, body: ForwardRequest = {}): Promise<PortInfo[]> {
    return (await this.#endpoint.call('PUT /v1/rigs/:id/ports/:port', { id: this.id, port, body })).ports;
  }

  async removeForward(port: number): Promise<PortInfo[]> {
    return (await this.#endpoint.call('DELETE /v1/rigs/:id/ports/:port', { id: this.id, port })).ports;
  }

  /** Copies it into new rigs, each in a fresh slot, and gives them once all are ready. */
  async fork(body: ForkRequest = {}, { signal }: Abortable = {}): Promise<Rig[] & { text: string }> {
    const { rigs, text } = await this.#endpoint.call('POST /v1/rigs/:id/fork', { id: this.id, body, signal });
    const forks = rigs.map(({ id }) => new Rig(this.#endpoint, id));
    return Object.defineProperty(forks, 'text', { value: text }) as Rig[] & { text: string };
  }

  checkpoint(name?: string, { signal }: Abortable = {}): Promise<CheckpointInfo & { text: string }> {
    return this.#endpoint.call('POST /v1/rigs/:id/checkpoints', { id: this.id, body: { name }, signal });
  }

  /** Returns it to the checkpoint or step of that name or id, or else to its last named checkpoint. */
  rewind(checkpoint?: string, { signal }: Abortable = {}): Promise<RigInfo & Rewound> {
    return this.#endpoint.call('POST /v1/rigs/:id/rewind', { id: this.id, body: { checkpoint }, signal });
  }

  /** Returns it to the step before its last change. */
  undo({ signal }: Abortable = {}): Promise<RigInfo & Rewound> {
    return this.#endpoint.call('POST /v1/rigs/:id/rewind', { id: this.id, body: { undo: true }, signal });
  }

  /** The checkpoints that the server has taken by itself, oldest first. */
  async steps(): Promise<CheckpointInfo[]> {
    return (await this.#endpoint.call('GET /v1/checkpoints', { query: { rig: this.id, automatic: true } })).checkpoints;
  }

  /** Finds the first step after which the command fails. It runs the command in forks, and leaves this rig as it is. */
  async bisect(
    command: string | string[],
    { onTried, signal, ...fields }: BisectOptions & ExecFields = {},
  ): Promise<Bisection> {
    const passesAt = async ({ id }: CheckpointInfo): Promise<boolean> => {
      const [made] = await this.fork({ checkpoint: id }, { signal });
      await using fork = made as Rig;
      return (await fork.exec(command, { ...fields, signal })).exit_code === 0;
    };
    const { last_step } = await this.info();
    return bisect(await this.steps(), last_step, passesAt, onTried);
  }

  /** Puts this fork in its parent's place, and closes it. Gives the parent, which keeps its id, slot, ports and names. */
  promote(body: PromoteRequest = {}, { signal }: Abortable = {}): Promise<RigInfo & Omit<Rewound, 'not_undone'>> {
    return this.#endpoint.call('POST /v1/rigs/:id/promote', { id: this.id, body, signal });
  }

  /** Its ancestors and all their descendants, live or not, oldest first. */
  async family(): Promise<OpenedRig[]> {
    return (await this.#endpoint.call('GET /v1/rigs/:id/family', { id: this.id })).rigs;
  }

  park(): Promise<RigInfo> {
    return this.#endpoint.call('POST /v1/rigs/:id/park', { id: this.id });
  }

  /** From now on it hibernates where it would close. Its lifetime is set once, so a repeat changes nothing. */
  makeLasting(): Promise<RigInfo> {
    return this.#endpoint.call('PUT /v1/rigs/:id/lasting', { id: this.id });
  }

  /** Resolves once a lasting rig is on disk, and its processes are gone. Its next action wakes it. */
  hibernate({ signal }: Abortable = {}): Promise<RigInfo> {
    return this.#endpoint.call('POST /v1/rigs/:id/hibernate', { id: this.id, signal });
  }

  takeControl(): Promise<RigInfo> {
    return this.#endpoint.call('POST /v1/rigs/:id/control', { id: this.id });
  }

  releaseControl(): Promise<RigInfo> {
    return this.#endpoint.call('DELETE /v1/rigs/:id/control', { id: this.id });
  }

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

  rescue(id: string): Rescue {
    return new Rescue(this.#endpoint, id);
  }

  /** Resolves when it is gone. Work that was not carried back is rescued, unless it is to `discard` that. */
  close({ discard }: { discard?: boolean } = {}): Promise<RigInfo> {
    return this.#endpoint.call('DELETE /v1/rigs/:id', { id: this.id, query: { discard } });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close({ discard: true });
  }
}
