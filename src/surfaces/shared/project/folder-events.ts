import { EventEmitter, once } from 'node:events';
import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import { errnoOf } from '../../../plugin/index.js';
import { joinPath } from '../../../plugin/project.js';

/** What has happened since it was last asked. */
interface Events {
  paths: Set<string>;
  /** Something in a git folder. */
  git: boolean;
  /** Something that has no name. */
  unnamed: boolean;
}

const none = (): Events => ({ paths: new Set(), git: false, unnamed: false });

/** Watches single folders: a recursive watch would take in each file of `node_modules`. */
export class FolderEvents implements Disposable {
  /** The host had no more watches to give. */
  isBlind = false;
  private readonly watchers: FSWatcher[] = [];
  private readonly emitter = new EventEmitter();
  private events = none();

  constructor(private readonly top: string) {}

  watchFolder(name: string): void {
    this.add(join(this.top, name), (file) => {
      if (file === null) this.events.unnamed = true;
      else this.events.paths.add(joinPath(name, file));
    });
  }

  watchGitFolder(path: string): void {
    this.add(path, () => (this.events.git = true));
  }

  get hasAny(): boolean {
    const { paths, git, unnamed } = this.events;
    return paths.size > 0 || git || unnamed;
  }

  /** Waits until there is something to take. */
  async any(signal: AbortSignal): Promise<void> {
    if (!this.hasAny) await once(this.emitter, 'event', { signal });
  }

  take(): Events {
    const { events } = this;
    this.events = none();
    return events;
  }

  [Symbol.dispose](): void {
    for (const watcher of this.watchers) watcher.close();
  }

  private add(path: string, note: (file: string | null) => void): void {
    const tell = (file: string | null): void => {
      note(file);
      this.emitter.emit('event');
    };
    try {
      this.watchers.push(watch(path, (_kind, file) => tell(file)).on('error', () => tell(null)));
    } catch (error) {
      this.isBlind ||= !['ENOENT', 'ENOTDIR', 'EACCES'].includes(errnoOf(error) ?? '');
    }
  }
}
