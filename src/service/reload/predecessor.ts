import { EventEmitter, once } from 'node:events';
import { RigyardError } from '../../protocol/errors.js';
import type { LinkStream } from '../../protocol/link.js';
import { type ActionOffer, type RelayService, receive } from './wire.js';

/** An action whose caller is connected to a replaced server. */
export interface OfferedAction {
  offer: ActionOffer;
  stream: LinkStream;
  /** Aborts when that caller hangs up. */
  cancelled: AbortSignal;
}

/** A replaced server that still has callers, as the one that now has the rigs sees it. */
export class Predecessor {
  /** The actions that no one has taken yet. */
  readonly offered: OfferedAction[] = [];
  private readonly changes = new EventEmitter();
  /** Resolves once `offered` has each action that was running. */
  readonly hasOffered: Promise<unknown> = once(this.changes, 'complete');
  private readonly cancels = new Map<number, AbortController>();
  private readonly arriving = new Set<Promise<void>>();

  accept(service: string, stream: LinkStream): void {
    const opening = service as RelayService;
    // If the link breaks meanwhile, the action counts as one whose caller is gone.
    const taken = (opening === 'action' ? this.takeOffer(stream) : this.takeNotice(opening, stream)).catch(() => {});
    this.arriving.add(taken);
    void taken.then(() => this.arriving.delete(taken));
  }

  /** Calls the listener with each action that is offered, now or later. */
  onOffer(listener: (action: OfferedAction) => void): void {
    const pass = (): void => {
      for (const action of this.offered.splice(0)) listener(action);
    };
    this.changes.on('offer', pass);
    pass();
  }

  private async takeOffer(stream: LinkStream): Promise<void> {
    const { value: first } = await receive<ActionOffer>(stream).next();
    if (!first || !('value' in first)) return;
    const offer = first.value;
    const cancel = new AbortController();
    this.cancels.set(offer.number, cancel);
    stream.closed.addEventListener('abort', () => this.cancels.delete(offer.number));
    if (offer.cancelled) this.cancel(offer.number);
    this.offered.push({ offer, stream, cancelled: cancel.signal });
    this.changes.emit('offer');
  }

  /** A notice is about the offers that were opened before it, and a long one may still be on its way. */
  private async takeNotice(opening: RelayService, stream: LinkStream): Promise<void> {
    const earlier = [...this.arriving];
    const { number } = (await stream.readMessage()) as { number: number };
    stream.close();
    await Promise.all(earlier);
    if (opening === 'cancel') this.cancel(number);
    else this.changes.emit('complete');
  }

  private cancel(number: number): void {
    this.cancels.get(number)?.abort(new RigyardError('cancelled', 'The caller hung up.'));
  }
}
