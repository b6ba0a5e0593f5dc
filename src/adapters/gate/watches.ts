import type { EgressWatch, NetworkTenant } from '../../actors/egress/network.js';
import { unlessAborted } from '../../protocol/abort.js';
import type { Refusal, Target } from '../../protocol/egress.js';
import type { Author } from '../../protocol/principal.js';

const MAX_NAMED = 20;

interface Watch extends EgressWatch {
  attends: Author | undefined;
  ended: AbortSignal;
  /** By rule. A person is asked once for each. */
  asked: Map<string, Promise<unknown>>;
}

function addOnce<T extends Target>(list: T[], item: T): void {
  if (list.length < MAX_NAMED && !list.some(({ host, port }) => host === item.host && port === item.port))
    list.push(item);
}

/** The running actions of a rig, each of which is told what the gate turns away. */
export class Watches {
  private readonly open = new Set<Watch>();

  /** What was turned away while no action ran, if the next is to hear of it. */
  private readonly late: Pick<Watch, 'refused' | 'unreachable'> | undefined;

  constructor(private readonly tenant: NetworkTenant) {
    this.late = tenant.surface.reportsLateRefusals ? { refused: [], unreachable: [] } : undefined;
  }

  add(attends: Author | undefined): EgressWatch {
    const end = new AbortController();
    const dispose = (): void => {
      this.open.delete(watch);
      end.abort();
    };
    const watch: Watch = {
      refused: this.late?.refused.splice(0) ?? [],
      unreachable: this.late?.unreachable.splice(0) ?? [],
      attends,
      ended: end.signal,
      asked: new Map(),
      [Symbol.dispose]: dispose,
    };
    this.open.add(watch);
    return watch;
  }

  refused(refusal: Refusal): void {
    for (const { refused } of this.listeners()) addOnce(refused, refusal);
  }

  unreachable(target: Target, why: string): void {
    for (const { unreachable } of this.listeners()) addOnce(unreachable, { ...target, why });
  }

  /** If a person attends an action, asks them for the rule and waits. Tells whether anyone was asked. */
  async ask(rule: string, target: Target, signal: AbortSignal): Promise<boolean> {
    const watch = [...this.open].find(({ attends }) => attends);
    if (!watch?.attends || (!watch.asked.has(rule) && watch.asked.size >= MAX_NAMED)) return false;
    const answer = watch.asked.get(rule) ?? this.tenant.askForRule(watch.attends, rule, target, watch.ended);
    watch.asked.set(rule, answer);
    // Without an answer, for whatever reason, the rules stand as they are.
    await unlessAborted(answer, signal).catch(() => {});
    return true;
  }

  private listeners(): Iterable<Pick<Watch, 'refused' | 'unreachable'>> {
    return this.open.size === 0 && this.late ? [this.late] : this.open;
  }
}
