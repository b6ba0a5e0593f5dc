import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ActOptions } from '../../actors/actions/action-call.js';
import { HandedOver } from '../../actors/actions/suspension.js';
import { sendBody } from '../../plugin/guest.js';
import { AbortScope } from '../../protocol/abort.js';
import type { ActionReply } from '../../protocol/action.js';
import { RigyardError } from '../../protocol/errors.js';
import { type Link, LinkError, STDERR_CHANNEL } from '../../protocol/link.js';
import type { RewindableInput } from './rewindable-input.js';
import { type ActionOffer, receive, type RelayService, type Report, sendValue } from './wire.js';

type Terms = Omit<ActionOffer, 'streams' | 'cancelled'>;

const LOST =
  "The server's worker ended while this ran. It may have been done, or may still be running: the rig's history will have its outcome.";

/** The server that now has the rigs, as one that it replaced sees it. */
export class Successor {
  private readonly leaving = new AbortController();
  private readonly relays = new Set<Promise<unknown>>();

  constructor(private readonly link: Link) {
    setMaxListeners(0, this.leaving.signal);
  }

  /** Whether it has a successor of its own. */
  get hasLeft(): boolean {
    return this.leaving.signal.aborted;
  }

  /** Has the successor run an action, until that ends or is handed over once more. */
  relay(terms: Terms, options: ActOptions, input: RewindableInput | undefined): Promise<ActionReply | HandedOver> {
    const relay = this.exchange(terms, options, input);
    this.relays.add(relay);
    return relay.finally(() => this.relays.delete(relay));
  }

  /**
   * Reads the rest of what the successor has sent, without waiting for slow callers. Each action then waits for the
   * next server.
   */
  async finish(): Promise<void> {
    this.leaving.abort();
    await Promise.allSettled(this.relays);
    await nextTurn();
  }

  tell(opening: RelayService, request: object): void {
    try {
      this.link.open(opening, request);
    } catch {
      // The successor has ended, which each action learns from its own stream.
    }
  }

  private async exchange(
    terms: Terms,
    { io, signal, onStarted, onProgress }: ActOptions,
    input: RewindableInput | undefined,
  ): Promise<ActionReply | HandedOver> {
    // A cancel does not close the stream, since the action may be on its way back here.
    using cancel = new AbortScope(signal);
    using pace = new AbortScope(cancel.signal, this.leaving.signal);
    cancel.signal.addEventListener('abort', () => this.tell('cancel', { number: terms.number }));
    try {
      const stream = this.link.open('action' satisfies RelayService, {});
      using _stream = { [Symbol.dispose]: () => stream.close() };
      await sendValue(stream, { ...terms, streams: io !== undefined, cancelled: cancel.signal.aborted });
      for await (const item of receive<Report>(stream)) {
        if ('bytes' in item) {
          const channel = item.channel === STDERR_CHANNEL ? 'stderr' : 'stdout';
          // The bytes are queued for the caller even if the wait for them is cut short.
          if (!cancel.signal.aborted) await io?.output(channel, item.bytes, pace.signal).catch(() => {});
          continue;
        }
        const report = item.value;
        switch (report.type) {
          case 'started':
            onStarted?.(report.actionId);
            break;
          case 'progress':
            onProgress?.(report.text);
            break;
          case 'announce':
            io?.announce?.({ mode: report.mode });
            break;
          case 'input_wanted':
            if (input) sendBody(stream, input.from(report.fromByte)).catch((error: unknown) => cancel.abort(error));
            break;
          case 'reply':
            return report.reply;
          case 'problem':
            throw new RigyardError(report.problem.code, report.problem.detail, report.problem.guest_text);
          case 'handed_over':
            return new HandedOver(report.suspension);
        }
      }
    } catch (error) {
      if (!(error instanceof LinkError)) throw error;
    }
    throw new RigyardError('unavailable', LOST);
  }
}
