import type { RigSpec } from '../../events/rig.js';
import type { Guest } from '../../plugin/guest.js';
import type { ConfiguredSurface, Surface } from '../../plugin/surface.js';
import type { Networks } from '../egress/network.js';
import type { Clock } from '../host/clock.js';
import type { Backend, Machine, MachineSpec, Spare } from '../host/machine.js';

export interface PoolPolicy {
  /** How many spare machines to keep for each kind of rig. */
  size: number;
  idleMs: number;
}

/** A new rig's first command gets the processor before the next spare machine starts. */
const REFILL_DELAY_MS = 500;
const MAX_KINDS = 4;

type Spec = Pick<RigSpec, 'backend' | 'surface' | 'engine' | 'image' | 'memory_bytes' | 'cpus' | 'origin'>;

interface Kind {
  backend: Backend;
  surface: Surface;
  spec: Omit<MachineSpec, 'deadline'>;
  /** How long a spare is kept. It is at most a rig's lifetime, since a machine's deadline can only move later. */
  keepMs: number;
  wantedUntil: number;
}

interface Entry {
  key: string;
  memoryBytes: number;
  stop: AbortController;
  /** Undefined if the spare did not start. A rig that then starts its own machine reports the cause. */
  spare: Promise<Spare | undefined>;
  ready: boolean;
}

const keyOf = ({ backend, surface, engine, image, memory_bytes, cpus, origin }: Spec): string =>
  origin || image?.completing ? '' : JSON.stringify([backend, surface, engine, image?.digest, memory_bytes, cpus]);

/** Keeps spare machines ready for the kinds of rig that were opened lately, in the memory that rigs leave free. */
export class Pool {
  /** The most recently used is last. */
  private readonly kinds = new Map<string, Kind>();
  private readonly entries = new Set<Entry>();
  private readonly leaving = new Set<Promise<unknown>>();
  private readonly clock: Clock;
  private readonly networks: Networks;
  private cancelRefill: (() => void) | undefined;
  private stopped = false;

  constructor(
    private readonly policy: PoolPolicy,
    { clock, networks }: { clock: Clock; networks: Networks },
    private readonly rigs: { freeBytes(): number; anyBooting(): boolean },
  ) {
    this.networks = networks;
    this.clock = clock;
  }

  get usage(): { machines: number; memory_bytes: number } {
    return { machines: [...this.entries].filter(({ ready }) => ready).length, memory_bytes: this.bytes() };
  }

  /** Takes the oldest spare. Even one that is still starting is ready sooner than a new machine. */
  async take(spec: Spec, deadline: number): Promise<Machine | undefined> {
    const entry = this.oldestFor(spec);
    if (!entry) return undefined;
    this.entries.delete(entry);
    const spare = await entry.spare;
    entry.stop.abort();
    return spare?.take(deadline).catch(() => spare.discard().then(() => undefined));
  }

  noteUse(spec: Spec, backend: Backend, machine: Kind['spec'], { definition, lifetimeMs }: ConfiguredSurface): void {
    const key = keyOf(spec);
    if (!key || !backend.spare || this.policy.size === 0 || this.stopped) return;
    const keepMs = Math.min(this.policy.idleMs, lifetimeMs);
    this.kinds.delete(key);
    this.kinds.set(key, {
      backend,
      surface: definition,
      spec: machine,
      keepMs,
      wantedUntil: this.clock.now() + keepMs,
    });
    for (const old of [...this.kinds.keys()].slice(0, -MAX_KINDS)) this.kinds.delete(old);
    this.putOff();
    this.refillSoon();
  }

  /** Makes way for rigs that are about to start. A machine that one of them will take stays. */
  async giveWay(specs: readonly Spec[]): Promise<void> {
    const taken = specs[0] && this.oldestFor(specs[0]);
    const freeBytes = specs.reduce((left, { memory_bytes }) => left - memory_bytes, this.rigs.freeBytes());
    const going: Promise<unknown>[] = [];
    for (const entry of this.entries) {
      if (entry !== taken && this.bytes() - (taken?.memoryBytes ?? 0) > freeBytes) going.push(this.discard(entry));
    }
    await Promise.all(going);
  }

  /** For when there may be room again. */
  refillSoon(): void {
    if (this.kinds.size === 0) return;
    this.cancelRefill ??= this.clock.after(REFILL_DELAY_MS, () => {
      this.cancelRefill = undefined;
      this.refill();
    });
  }

  /** It stays empty until the next open. */
  async empty(): Promise<void> {
    this.kinds.clear();
    this.putOff();
    for (const entry of this.entries) void this.discard(entry);
    await Promise.all(this.leaving);
  }

  stop(): Promise<void> {
    this.stopped = true;
    return this.empty();
  }

  private putOff(): void {
    this.cancelRefill?.();
    this.cancelRefill = undefined;
  }

  private bytes(): number {
    return [...this.entries].reduce((sum, { memoryBytes }) => sum + memoryBytes, 0);
  }

  private oldestFor(spec: Spec): Entry | undefined {
    return [...this.entries].find(({ key }) => key === keyOf(spec));
  }

  /** Starts one spare at a time. */
  private refill(): void {
    const entries = [...this.entries];
    for (const [key, { wantedUntil }] of this.kinds) if (wantedUntil <= this.clock.now()) this.kinds.delete(key);
    if (this.rigs.anyBooting() || entries.some(({ ready }) => !ready)) return;
    const wanted = [...this.kinds].findLast(
      ([key, { spec }]) =>
        entries.filter((entry) => entry.key === key).length < this.policy.size &&
        this.bytes() + spec.memoryBytes <= this.rigs.freeBytes(),
    );
    if (wanted) this.add(...wanted);
  }

  private add(key: string, { backend, surface, spec, keepMs }: Kind): void {
    const stop = new AbortController();
    const deadline = this.clock.now() + keepMs;
    const ready = (guest: Guest): Promise<void> => this.networks.prebrief(guest, surface, stop.signal);
    const spare = Promise.resolve(backend.spare?.({ ...spec, deadline }, ready, stop.signal)).catch(() => undefined);
    const entry: Entry = { key, memoryBytes: spec.memoryBytes, stop, spare, ready: false };
    this.entries.add(entry);
    const expire = (): void => void this.discard(entry).then(() => this.refillSoon());
    stop.signal.addEventListener('abort', this.clock.at(deadline, expire));
    // If a spare fails, so would the next of its kind.
    const giveUp = (): void => {
      if (this.entries.has(entry)) this.kinds.delete(key);
      expire();
    };
    void spare.then((started) => {
      if (!started) return giveUp();
      entry.ready = true;
      void started.lost.then(giveUp);
      this.refillSoon();
    });
  }

  private async discard(entry: Entry): Promise<void> {
    if (!this.entries.delete(entry)) return;
    entry.stop.abort(new Error('The machine is no longer wanted.'));
    // What stays behind is swept when the server stops or starts.
    const gone = Promise.allSettled([entry.spare.then((spare) => spare?.discard())]);
    this.leaving.add(gone);
    await gone;
    this.leaving.delete(gone);
  }
}
