import { RigyardError } from '../../protocol/errors.js';
import { formatSize } from '../../protocol/units.js';
import { mayNameTo } from '../access/rig-audience.js';
import type { LiveRig } from '../rig/live-rig.js';
import type { LiveRigs } from '../rig/live-rigs.js';
import { isLive, type Rig } from '../rig/rig.js';
import type { ActivityWatch } from './activity-watch.js';
import { sharesConversation } from './eviction.js';
import type { Applicant } from './open-order.js';

/** An open of `count` rigs, or a wake. */
export interface MemoryDemand {
  opening: Applicant;
  count: number;
}

/** The memory budget as one open sees it, after the opens that are waiting have had their share. */
export interface BudgetView {
  /** What all rigs together may take, with this open's. */
  budgetBytes: number;
  leaving: LiveRig[];
  /** What the rigs that close or hibernate will free, beyond what others wait for. */
  comingBytes: number;
}

const bytesOf = (rigs: readonly Rig[]): number => rigs.reduce((sum, { spec }) => sum + spec.memory_bytes, 0);

/** Reserves the memory that an open waits for, and chooses the rigs to evict. */
export class MemoryBudget {
  /** The opens that wait for closing rigs. */
  readonly waiting = new Set<MemoryDemand>();

  /** `evictable` gives the rigs that are not in use, least recently used first. */
  constructor(
    readonly bytes: number,
    private readonly lives: LiveRigs,
    private readonly evictable: () => Promise<Rig[]>,
    private readonly work: ActivityWatch,
  ) {}

  view(): BudgetView {
    const leaving = this.lives.all().filter(({ memory }) => memory.isLeaving);
    const awaitedBytes = [...this.waiting].reduce((sum, each) => sum + each.count * each.opening.spec.memory_bytes, 0);
    const spareBytes = bytesOf(leaving.map(({ rig }) => rig)) - awaitedBytes;
    return { budgetBytes: this.bytes + Math.min(spareBytes, 0), leaving, comingBytes: Math.max(spareBytes, 0) };
  }

  /** Asks the rigs that could be evicted whether they have begun to work since the last look. A guest may be slow to say. */
  async checkActivity({ opening }: MemoryDemand): Promise<void> {
    const candidates = (await this.candidatesFor(opening)).flatMap(({ id }) => this.lives.get(id) ?? []);
    await Promise.all(candidates.map((live) => this.work.check(live)));
  }

  /** The next rig to evict. Throws, and so evicts none, if evicting all candidates would not make enough room. */
  async victimFor(demand: MemoryDemand, missingBytes: number): Promise<LiveRig> {
    const candidates = await this.candidatesFor(demand.opening);
    const victim = this.lives.get(candidates[0]?.id ?? '');
    if (victim && bytesOf(candidates) >= missingBytes) return victim;
    throw this.shortage(demand);
  }

  /** The evictable rigs that are of neither the open's conversation nor its family of forks. */
  private async candidatesFor(opening: Applicant): Promise<Rig[]> {
    const family = opening.spec.origin?.family?.rig;
    const isKin = (rig: Rig): boolean => (rig.spec.origin?.family?.rig ?? rig.id) === family;
    return (await this.evictable()).filter((rig) => !isKin(rig) && !sharesConversation(rig, opening));
  }

  private shortage({ opening, count }: MemoryDemand): RigyardError {
    const { spec } = opening;
    const family = spec.origin?.family?.rig;
    const size = formatSize(spec.memory_bytes);
    const [what, is, does] = count > 1 ? [`${count} rigs of ${size}`, 'are', 'do'] : [`A rig of ${size}`, 'is', 'does'];
    // A budget of 2047MB would be rounded to the size that does not fit it.
    const looksSame = this.bytes !== spec.memory_bytes && formatSize(this.bytes) === size;
    const budget = `the memory budget of ${looksSame ? `${Math.floor(this.bytes / 1024 ** 2)}MB` : formatSize(this.bytes)}`;
    const own = this.lives
      .all()
      .flatMap(({ rig }) =>
        isLive(rig.state) && rig.state !== 'hibernated' && sharesConversation(rig, opening) && mayNameTo(opening, rig)
          ? [`${rig.id} (${rig.spec.surface})`]
          : [],
      );
    const spared =
      own.length > 0 ? ` An open never evicts a rig of its own conversation, which has ${own.join(', ')}.` : '';
    const held = `in use${own.length > 0 ? ', or of this conversation' : ''}${family ? ', or of the same family' : ''}.${spared}`;
    const why =
      count * spec.memory_bytes > this.bytes
        ? `${is} more than all of ${budget}. Ask for less`
        : `${does} not fit ${budget}, and the rigs that hold it are ${held} ${count > 1 ? 'Ask for fewer, close' : 'Close'} one, try again in a minute`;
    return new RigyardError('memory_short', `${what} ${why}, or raise [rigs] memory_budget.`);
  }
}
