import type { NetworkTenant } from '../../actors/egress/network.js';
import type { Clock } from '../../actors/host/clock.js';
import { AbortScope } from '../../protocol/abort.js';
import type { Target } from '../../protocol/egress.js';
import type { Author } from '../../protocol/principal.js';

interface AskerOptions {
  author: Author;
  /** Withdraws the asks that still wait. */
  ended: AbortSignal;
  /** How many questions may be waiting or denied. */
  most?: number;
  /** How long after an ask has opened a connection still waits for it. Without this, it waits for the answer. */
  patience?: { ms: number; clock: Clock };
}

/** Puts what the gate would refuse to a person. Connections to one host share an ask, and what they denied is not asked again. */
export class Asker {
  private readonly asked = new Map<string, Promise<void>>();

  constructor(
    private readonly tenant: Pick<NetworkTenant, 'askForRule' | 'askForRequest'>,
    private readonly options: AskerOptions,
  ) {}

  /** Resolves when a connection need wait no longer. The rules then say whether it passes. */
  forHost(rule: string, target: Target): Promise<void> {
    const { author, ended, most = Number.POSITIVE_INFINITY } = this.options;
    const earlier = this.asked.get(rule);
    if (earlier || this.asked.size >= most) return earlier ?? Promise.resolve();
    // Without an answer, for whatever reason, the rules stand as they are.
    const answer = this.tenant.askForRule(author, rule, target, ended).catch(() => null);
    const settled = answer.then((said) => {
      if (said !== 'no') this.asked.delete(rule);
    });
    const waiting = this.patiently(settled);
    this.asked.set(rule, waiting);
    return waiting;
  }

  /** Whether the person lets that one request be sent. The ask is withdrawn when the request no longer waits. */
  async forRequest(request: string, rule: string | null, signal: AbortSignal): Promise<boolean> {
    const { author, ended, most = Number.POSITIVE_INFINITY, patience } = this.options;
    if (this.asked.has(request) || this.asked.size >= most) return false;
    using waiting = new AbortScope(signal, ended);
    if (patience) waiting.defer(patience.clock.after(patience.ms, () => waiting.abort(undefined)));
    const answer = await this.tenant.askForRequest(author, request, rule, waiting.signal).catch(() => null);
    if (answer === 'no') this.asked.set(request, Promise.resolve());
    return answer === 'yes';
  }

  private patiently(answered: Promise<void>): Promise<void> {
    const { patience } = this.options;
    if (!patience) return answered;
    return new Promise((resolve) => {
      const cancel = patience.clock.after(patience.ms, resolve);
      void answered.then(cancel).then(resolve);
    });
  }
}
