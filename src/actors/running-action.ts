import type { ActionIo } from '../plugin/action.js';
import { type ParsedAction, parseAction } from '../plugin/action-input.js';
import type { AbortScope } from '../protocol/abort.js';
import { RigyardError } from '../protocol/errors.js';
import { COMMANDS_TRACK } from '../protocol/recording.js';
import { terminalFilter } from '../protocol/terminal-text.js';
import type { LiveRig } from './live-rig.js';
import type { Clock } from './ports.js';

const PROGRESS_EVERY_MS = 1000;
const PROGRESS_CHARS = 200;

interface Running {
  id: string;
  live: LiveRig;
  scope: AbortScope;
  io: ActionIo | undefined;
  /** It is the server's own, and takes no successor. */
  lasting: boolean;
  onProgress: ((text: string) => void) | undefined;
}

/** An action between its start and its outcome, as others can reach it. */
export class RunningAction implements Disposable {
  successor: (ParsedAction & { plugin: string }) | undefined;
  private readonly replacing = new AbortController();
  private readonly ending = new AbortController();
  /** Aborts when it has a successor. The work that it replaces may never heed a cancel. */
  readonly replaced: AbortSignal = this.replacing.signal;
  readonly ended: AbortSignal = this.ending.signal;
  private readonly filter = terminalFilter('lines');
  private readonly running: Running;
  private readonly clock: Clock;
  private told = { at: Number.NEGATIVE_INFINITY, text: '' };
  private cancelTelling: (() => void) | undefined;

  constructor(running: Running, clock: Clock) {
    this.running = running;
    this.clock = clock;
  }

  cancel(): void {
    this.running.scope.abort(new RigyardError('cancelled', 'The action was cancelled.'));
  }

  supersede(plugin: string, request: unknown): boolean {
    const { live, scope, io, lasting } = this.running;
    const successor = parseAction(live.surface.definition, request, io !== undefined);
    if (scope.signal.aborted || lasting) return false;
    this.successor = { ...successor, plugin };
    this.cancel();
    this.replacing.abort(scope.signal.reason);
    return true;
  }

  progress(words: string): void {
    const { id, live, onProgress } = this.running;
    const text = words
      .replaceAll(/\p{Cc}+/gu, ' ')
      .slice(0, PROGRESS_CHARS)
      .toWellFormed();
    const tell = (): void => {
      if (text === this.told.text) return;
      this.told = { at: this.clock.now(), text };
      onProgress?.(text);
      // If the log cannot take this, the action's outcome will say so.
      live.mailbox.send({ type: 'Progress', data: { action_id: id, text } }).catch(() => {});
    };
    this.cancelTelling?.();
    const waitMs = PROGRESS_EVERY_MS - Math.abs(this.clock.now() - this.told.at);
    if (waitMs <= 0) tell();
    else this.cancelTelling = this.clock.after(waitMs, tell);
  }

  async output(text: string): Promise<void> {
    const { live, scope, io } = this.running;
    live.recorder.tape.print(COMMANDS_TRACK, this.filter(text).replaceAll(/\r?\n/g, '\r\n'));
    await io?.output('stdout', Buffer.from(text), scope.signal);
  }

  [Symbol.dispose](): void {
    this.cancelTelling?.();
    this.ending.abort(new RigyardError('cancelled', 'The action has ended.'));
  }
}
