import type { EgressWatch, NetworkTenant } from '../../actors/egress/network.js';
import { describePlace, type Refusal, type Target } from '../../protocol/egress.js';
import type { Author } from '../../protocol/principal.js';
import { Asker } from './asker.js';

const MAX_NAMED = 20;

interface Watch extends EgressWatch {
  asker: Asker | undefined;
}

function addOnce<T extends Target>(list: T[], item: T): void {
  if (list.length < MAX_NAMED && !list.some((each) => describePlace(each) === describePlace(item))) list.push(item);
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
      asker: attends && new Asker(this.tenant, { author: attends, ended: end.signal, most: MAX_NAMED }),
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

  /** Asks the person who attends an action, if one does. */
  get asker(): Asker | undefined {
    return [...this.open].find(({ asker }) => asker)?.asker;
  }

  private listeners(): Iterable<Pick<Watch, 'refused' | 'unreachable'>> {
    return this.open.size === 0 && this.late ? [this.late] : this.open;
  }
}
