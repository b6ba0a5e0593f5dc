import { EventEmitter } from 'node:events';
import { statSync, unwatchFile, watchFile } from 'node:fs';
import type { GateSettings } from '../../adapters/gate/outside.js';
import { messageOf } from '../../protocol/errors.js';
import { inHome, type Places } from '../places.js';
import { tableOf } from './settings-file.js';
import { CORE_TABLES } from './settings-schema.js';

const POLL_MS = 250;

/** `[gate]` as the file has it now. A file that cannot be read leaves the last good settings standing. */
export class LiveGateSettings implements Disposable {
  private readonly changes = new EventEmitter();
  private readonly poll = (): void => void this.current();
  private stamp: string | undefined;
  private lastingBlank: string | undefined;
  private recheck: NodeJS.Timeout | undefined;

  constructor(
    private readonly places: Places,
    private settings: GateSettings,
    private readonly warn: (message: string) => void,
  ) {
    watchFile(inHome(places, 'settings'), { interval: POLL_MS, persistent: false }, this.poll);
  }

  /** A program that saves a file empties or removes it first. So that counts only if it stays so, and a read only if no write met it. */
  current(): GateSettings {
    try {
      const { stamp, isBlank } = this.look();
      if (stamp === this.stamp) return this.settings;
      if (isBlank && stamp !== this.lastingBlank) {
        this.recheck ??= setTimeout(() => this.acceptBlank(stamp), POLL_MS).unref();
        return this.settings;
      }
      this.stamp = stamp;
      const settings = tableOf(this.places, 'gate', CORE_TABLES.gate);
      if (this.look().stamp !== stamp) return this.settings;
      this.settings = settings;
      this.changes.emit('change');
    } catch (error) {
      this.warn(`The gate keeps its last settings. ${messageOf(error)}`);
    }
    return this.settings;
  }

  onChange(listener: () => void): () => void {
    this.changes.on('change', listener);
    return () => this.changes.off('change', listener);
  }

  [Symbol.dispose](): void {
    unwatchFile(inHome(this.places, 'settings'), this.poll);
    clearTimeout(this.recheck);
  }

  private look(): { stamp: string; isBlank: boolean } {
    const stats = statSync(inHome(this.places, 'settings'), { throwIfNoEntry: false });
    return { stamp: `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`, isBlank: !stats?.size };
  }

  private acceptBlank(stamp: string): void {
    this.recheck = undefined;
    this.lastingBlank = stamp;
    this.current();
  }
}
