import pLimit from 'p-limit';
import type { Clock, Vault } from '../../actors/ports.js';
import type { LoadedPlugin } from './loaded-plugin.js';

export const wakeUpPrefix = (plugin: string): string => `wake-up:${plugin}/`;

/** One plugin's wake-ups. Each is stored until its handler has ended, so none is lost to a restart. */
export class WakeUps {
  private readonly inTurn = pLimit(1);
  private readonly timers = new Map<string, () => void>();
  private readonly plugin: LoadedPlugin;
  private readonly sources: { vault: Vault; clock: Clock; stopping: AbortSignal };
  private readonly prefix: string;

  constructor(plugin: LoadedPlugin, sources: WakeUps['sources']) {
    this.plugin = plugin;
    this.sources = sources;
    this.prefix = wakeUpPrefix(plugin.definition.name);
    sources.stopping.addEventListener('abort', () => {
      for (const cancel of this.timers.values()) cancel();
    });
  }

  /** Waits for those that an earlier server stored. */
  resume(): Promise<void> {
    const { vault } = this.sources;
    return this.inTurn(async () => {
      for (const entry of await vault.names(this.prefix)) this.wait(entry, Number(await vault.get(entry)) || 0);
    });
  }

  async set(wakeUp: string, key: string, at: number): Promise<void> {
    if (!this.plugin.provided.wakeUps?.[wakeUp]) throw new Error(`The plugin provides no wake-up ${wakeUp}.`);
    if (!Number.isFinite(at)) throw new Error('A wake-up needs its time, in milliseconds since 1970.');
    const entry = this.entryOf(wakeUp, key);
    await this.inTurn(() => this.sources.vault.put(entry, String(at)).then(() => this.wait(entry, at)));
  }

  cancel(wakeUp: string, key: string): Promise<void> {
    return this.inTurn(() => this.forget(this.entryOf(wakeUp, key)));
  }

  private entryOf(wakeUp: string, key: string): string {
    return this.prefix + JSON.stringify([wakeUp, key]);
  }

  private forget(entry: string): Promise<void> {
    this.timers.get(entry)?.();
    this.timers.delete(entry);
    return this.sources.vault.remove(entry);
  }

  private wait(entry: string, at: number): void {
    const { ledger, provided } = this.plugin;
    const { clock, stopping } = this.sources;
    const [wakeUp, key]: [string, string] = JSON.parse(entry.slice(this.prefix.length));
    const wake = async (): Promise<void> => {
      await ledger.attempt(`the wake-up ${wakeUp}`, () => provided.wakeUps?.[wakeUp]?.(key));
      // Its handler may have set it again.
      await this.inTurn(() =>
        this.timers.get(entry) === cancel && !stopping.aborted ? this.forget(entry) : undefined,
      );
    };
    if (stopping.aborted) return;
    this.timers.get(entry)?.();
    const cancel = clock.at(
      at,
      () => void wake().catch((error: unknown) => ledger.fault(`the wake-up ${wakeUp}`, error)),
    );
    this.timers.set(entry, cancel);
  }
}
