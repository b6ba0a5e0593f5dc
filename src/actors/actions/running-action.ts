import { parseAction } from '../../plugin/action-input.js';
import type { ActionContext, ParsedAction } from '../../plugin/action.js';
import type { Guest } from '../../plugin/guest.js';
import { RigyardError } from '../../protocol/errors.js';
import { COMMANDS_TRACK } from '../../protocol/recording.js';
import { terminalFilter } from '../../protocol/terminal-text.js';
import type { Clock } from '../host/clock.js';
import type { StartedAction } from './action-call.js';
import { InputGate } from './input-gate.js';
import { LastingStream } from './lasting-stream.js';
import { interruptedByReload } from './suspension.js';

const PROGRESS_EVERY_MS = 1000;
const PROGRESS_CHARS = 200;

export type OwnContext = Pick<ActionContext, 'guest' | 'actionId' | 'ended' | 'io' | 'openLasting' | 'underLock'>;

/** An action between its start and its outcome, as others can reach it. */
export class RunningAction implements Disposable {
  successor: (ParsedAction & { plugin: string }) | undefined;
  lasting: LastingStream | undefined;
  /** The next server has taken it over. */
  suspended = false;
  private readonly breaking = new AbortController();
  private readonly ending = new AbortController();
  /** Aborts when the action is superseded, or the server is reloaded. The action's own code might ignore a cancel. */
  readonly brokenOff: AbortSignal = this.breaking.signal;
  readonly ended: AbortSignal = this.ending.signal;
  readonly gate: InputGate;
  private readonly filter = terminalFilter('lines');
  private told = { at: Number.NEGATIVE_INFINITY, text: '' };
  private cancelTelling: (() => void) | undefined;

  constructor(
    private readonly started: StartedAction,
    private readonly clock: Clock,
  ) {
    const {
      id,
      live,
      caller,
      action: { mutates },
      scope,
      left,
    } = started;
    const { mailbox } = live;
    const progress = (text: string): void => this.progress(text);
    this.gate = new InputGate({ mailbox, caller, mutates, signal: scope.signal, ended: this.ended, progress });
    mailbox.inputSizes.track(id, this.gate);
    this.lasting = left?.stream;
    if (left?.inputHead) this.gate.head = left.inputHead;
  }

  /** Whether the next server is sure to find the action in the guest. */
  get canMove(): boolean {
    return this.mayMove && this.lasting?.isKept === true;
  }

  private get mayMove(): boolean {
    const { action, options, scope } = this.started;
    return (
      options.follows === true && action.resume !== undefined && !scope.signal.aborted && this.lasting?.isRead === false
    );
  }

  contextOn(guest: Guest): OwnContext {
    const { id, options } = this.started;
    return {
      guest,
      actionId: id,
      ended: this.ended,
      io: options.io && this.gate.guard(options.io),
      underLock: (source) => this.gate.pass(source),
      openLasting: this.lastingOpener(guest),
    };
  }

  private lastingOpener(guest: Guest): ActionContext['openLasting'] {
    return (service, request, state, signal) => {
      signal.throwIfAborted();
      if (this.lasting) throw new Error('An action has only one lasting stream.');
      const stream = new LastingStream(state);
      stream.open(guest, this.started.id, service, request);
      stream.closeOn(signal);
      return (this.lasting = stream);
    };
  }

  /** For a reload. A guest that is slow to say that it keeps the stream may keep it all the same. */
  breakOff(): void {
    const { name, live, scope } = this.started;
    this.suspended = this.mayMove;
    if (this.suspended) this.lasting?.suspend();
    this.breaking.abort(interruptedByReload(name));
    // The action is aborted here only once the link is down, so that the guest does not take that for a cancel.
    live.ending.addEventListener('abort', () => scope.abort(live.ending.reason));
  }

  cancel(): void {
    this.started.scope.abort(new RigyardError('cancelled', 'The action was cancelled.'));
  }

  supersede(plugin: string, request: unknown): boolean {
    const { live, scope, options, isMachineAction } = this.started;
    const successor = parseAction(live.surface.definition, request, options.io !== undefined);
    if (scope.signal.aborted || isMachineAction) return false;
    this.successor = { ...successor, plugin };
    this.cancel();
    this.breaking.abort(scope.signal.reason);
    return true;
  }

  progress(words: string): void {
    const { id, live, options } = this.started;
    const text = words
      .replaceAll(/\p{Cc}+/gu, ' ')
      .slice(0, PROGRESS_CHARS)
      .toWellFormed();
    const tell = (): void => {
      if (text === this.told.text) return;
      this.told = { at: this.clock.now(), text };
      options.onProgress?.(text);
      // If the log cannot take this, the action's outcome will say so.
      live.mailbox.send({ type: 'ReportProgress', data: { action_id: id, text } }).catch(() => {});
    };
    this.cancelTelling?.();
    const waitMs = PROGRESS_EVERY_MS - Math.abs(this.clock.now() - this.told.at);
    if (waitMs <= 0) tell();
    else this.cancelTelling = this.clock.after(waitMs, tell);
  }

  async output(text: string): Promise<void> {
    const { live, scope, options } = this.started;
    live.recorder.tape.print(COMMANDS_TRACK, this.filter(text).replaceAll(/\r?\n/g, '\r\n'));
    await options.io?.output('stdout', Buffer.from(text), scope.signal);
  }

  [Symbol.dispose](): void {
    this.cancelTelling?.();
    this.ending.abort(new RigyardError('cancelled', 'The action has ended.'));
  }
}
