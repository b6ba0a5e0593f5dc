import pLimit from 'p-limit';
import type { HostLease } from '../actors/cluster/host-lease.js';
import type { Clock } from '../actors/host/clock.js';
import type { Vault } from '../actors/host/vault.js';
import { Outage } from '../events/store/store.js';
import type { LoadedPlugin } from './loaded-plugin.js';

const RETRY_MS = 2000;

export const wakeUpPrefix = (plugin: string): string => `wake-up:${plugin}/`;

/**
 * One plugin's wake-ups. Each is stored until its handler has ended, so none is lost to a restart.
 * The server that set it calls it, or another if that one is gone.
 */
export class WakeUps {
  private readonly inTurn = pLimit(1);
  private readonly timers = new Map<string, () => void>();
  private readonly prefix: string;

  constructor(
    private readonly plugin: LoadedPlugin,
    private readonly sources: { vault: Vault; clock: Clock; lease: HostLease; stopping: AbortSignal },
  ) {
    this.prefix = wakeUpPrefix(plugin.definition.name);
    sources.stopping.addEventListener('abort', () => {
      for (const cancel of this.timers.values()) cancel();
    });
  }

  /** Waits for those that an earlier server of this home stored, and for those of hosts that are gone. */
  resume(): Promise<void> {
    const { vault, lease } = this.sources;
    return this.inTurn(async () => {
      for (const entry of await vault.names(this.prefix)) {
        const stored = this.timers.has(entry) ? undefined : await this.read(entry);
        if (stored?.host === lease.id) this.wait(entry, stored.at);
        else if (stored && (await lease.find(stored.host))?.state !== 'up' && (await lease.holds(this.prefix)))
          await this.store(entry, stored.at);
      }
    });
  }

  async set(wakeUp: string, key: string, at: number): Promise<void> {
    if (!this.plugin.provided.wakeUps?.[wakeUp]) throw new Error(`The plugin provides no wake-up ${wakeUp}.`);
    if (!Number.isFinite(at)) throw new Error('A wake-up needs its time, in milliseconds since 1970.');
    await this.inTurn(() => this.store(this.entryOf(wakeUp, key), at));
  }

  cancel(wakeUp: string, key: string): Promise<void> {
    return this.inTurn(() => this.forget(this.entryOf(wakeUp, key)));
  }

  private entryOf(wakeUp: string, key: string): string {
    return this.prefix + JSON.stringify([wakeUp, key]);
  }

  private async store(entry: string, at: number): Promise<void> {
    await this.sources.vault.put(entry, `${at} ${this.sources.lease.id}`);
    this.wait(entry, at);
  }

  private async read(entry: string): Promise<{ at: number; host: string } | undefined> {
    const { vault, lease } = this.sources;
    const [at, host = lease.id] = (await vault.get(entry))?.split(' ') ?? [];
    return at === undefined ? undefined : { at: Number(at) || 0, host };
  }

  private forget(entry: string): Promise<void> {
    this.timers.get(entry)?.();
    this.timers.delete(entry);
    return this.sources.vault.remove(entry);
  }

  private wait(entry: string, at: number): void {
    const { monitor, provided } = this.plugin;
    const { clock, lease, stopping } = this.sources;
    const [wakeUp, key]: [string, string] = JSON.parse(entry.slice(this.prefix.length));
    /** Its handler, or another server, may have set it again or cancelled it. */
    const stands = async (): Promise<boolean> =>
      (await this.read(entry))?.host === lease.id && this.timers.get(entry) === cancel && !stopping.aborted;
    const wake = async (): Promise<void> => {
      if (await stands()) await monitor.attempt(`the wake-up ${wakeUp}`, () => provided.wakeUps?.[wakeUp]?.(key));
      await this.inTurn(async () => {
        if (await stands()) await this.forget(entry);
        else if (this.timers.get(entry) === cancel) this.timers.delete(entry);
      });
    };
    const failed = (error: unknown): void => {
      if (!(error instanceof Outage)) monitor.fault(`the wake-up ${wakeUp}`, error);
      else if (this.timers.get(entry) === cancel) this.wait(entry, clock.now() + RETRY_MS);
    };
    if (stopping.aborted) return;
    this.timers.get(entry)?.();
    const cancel = clock.at(at, () => void wake().catch(failed));
    this.timers.set(entry, cancel);
  }
}
