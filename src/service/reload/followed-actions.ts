import type { ActOptions } from '../../actors/actions/action-call.js';
import type { ActionsUnderWay } from '../../actors/actions/actions-under-way.js';
import { HandedOver } from '../../actors/actions/suspension.js';
import type { ActionReply } from '../../protocol/action.js';
import type { Link } from '../../protocol/link.js';
import type { Session } from '../access/sessions.js';
import type { Rigs } from '../rig/rigs.js';
import { RewindableInput } from './rewindable-input.js';
import { Successor } from './successor.js';

export type FollowOptions = Omit<ActOptions, 'follows'>;

/**
 * Runs callers' actions. After a reload this server still has the callers' connections, so it takes each action to the
 * server that has the rig by then, and relays between the two.
 */
export class FollowedActions {
  /** For each action that waits for a successor, what takes it there. */
  private readonly waiting = new Set<(successor: Successor) => void>();
  private successor: Successor | undefined;
  private following = 0;
  private offers = 0;

  constructor(
    private readonly rigs: Rigs,
    private readonly underWay: ActionsUnderWay,
  ) {}

  /** Whether an action has left this server, and has not ended. If its caller has hung up, it is yet to be cancelled. */
  get isWaiting(): boolean {
    return this.following > 0;
  }

  async run(session: Session, rig: string, request: unknown, options: FollowOptions): Promise<ActionReply> {
    const input = options.io && new RewindableInput(options.io.input);
    using _input = { [Symbol.dispose]: () => input?.close() };
    const io = options.io && input && { ...options.io, input: input.from(0) };
    let handedOver: HandedOver;
    try {
      this.underWay.leaving.throwIfAborted();
      return await this.rigs.act(session.caller, rig, request, { ...options, io, follows: true });
    } catch (error) {
      if (!(error instanceof HandedOver)) throw error;
      handedOver = error;
    }

    this.following++;
    using _following = { [Symbol.dispose]: () => this.following-- };
    const { attended, watchUrl } = options;
    for (let last: Successor | undefined; ; ) {
      const { suspension } = handedOver;
      const work = suspension ? { suspension } : { request };
      const offer = { number: ++this.offers, session, rig, work, attended, watchUrl };
      const outcome = await this.withSuccessor(last, (next) => (last = next).relay(offer, options, input));
      if (!(outcome instanceof HandedOver)) return outcome;
      handedOver = outcome;
    }
  }

  /** Offers the successor all the actions that callers wait for, and then tells it that there are no more. */
  meetSuccessor(link: Link): void {
    const next = new Successor(link);
    void Promise.resolve(this.successor?.finish()).then(() => {
      this.successor = next;
      for (const offer of this.waiting) offer(next);
      this.waiting.clear();
      next.tell('offered', {});
    });
  }

  /** Calls `use` with another successor than `last`, as soon as there is one. */
  private withSuccessor<T>(last: Successor | undefined, use: (successor: Successor) => Promise<T>): Promise<T> {
    if (this.successor && this.successor !== last && !this.successor.hasLeft) return use(this.successor);
    return new Promise((resolve) => this.waiting.add((next) => resolve(use(next))));
  }
}
