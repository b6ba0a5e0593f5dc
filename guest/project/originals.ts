import { copyFileSync, existsSync, linkSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { open, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { blobHash } from '../../src/protocol/file-state.js';
import { type Base, MAX_ORIGINAL_BYTES } from '../../src/protocol/project.js';
import type { Git } from './git.js';
import type { Places } from './places.js';

/**
 * The contents that files had before the rig changed them. They are in three places: the packs that came with the
 * project's repositories, the files that the base names, and a file of their own each.
 */
export class Originals {
  constructor(private readonly places: Places) {}

  /** A repository of Rigyard's own. It holds the packs, and lends git's reading of .gitignore to a plain folder. */
  gitFolder(): string {
    const folder = this.places.inState('originals.git');
    if (existsSync(join(folder, 'HEAD'))) return folder;
    for (const name of ['objects/pack', 'refs']) this.places.stateFolder('originals.git', name);
    writeFileSync(join(folder, 'HEAD'), 'ref: refs/heads/main\n');
    return folder;
  }

  /** Hard links cost nothing, and outlast a `git gc` or the removal of `.git`. */
  pinPacks(gitFolder: string): void {
    const from = join(gitFolder, 'objects/pack');
    for (const name of existsSync(from) ? readdirSync(from) : []) {
      const to = join(this.gitFolder(), 'objects/pack', name);
      if (!/^pack-[0-9a-f]{40}\.(pack|idx)$/.test(name) || existsSync(to)) continue;
      try {
        linkSync(join(from, name), to);
      } catch {
        copyFileSync(join(from, name), to);
      }
    }
  }

  /** Where the host's batch of that name goes. */
  batch(name: string): string {
    return join(this.places.stateFolder('batches'), name);
  }

  single(id: string): string {
    return join(this.places.stateFolder('originals'), id);
  }

  dropBatches(before: Base, after: Base, others: string[]): void {
    const named = (base: Base): string[] => Object.values(base.originals).map(([name]) => name);
    const kept = new Set(named(after));
    for (const name of new Set([...named(before), ...others]))
      if (!kept.has(name)) rmSync(this.batch(name), { force: true });
  }

  /** Those that it has. `git` runs in its own repository. */
  async *read(base: Base, ids: Iterable<string>, git: Git): AsyncGenerator<[id: string, bytes: Buffer]> {
    const packed: string[] = [];
    for (const id of new Set(ids)) {
      const bytes = await this.fromFile(base, id).catch(() => undefined);
      if (bytes && blobHash(bytes.length).update(bytes).digest('hex') === id) yield [id, bytes];
      else packed.push(id);
    }
    const input = packed.map((id) => `${id}\n`).join('');
    // An image may have no git.
    const sizes = input === '' ? [] : await git.lines(['cat-file', '--batch-check'], { input }).catch(() => []);
    const fitting = sizes.map((line) => line.split(' ')).filter(([, , size]) => Number(size) <= MAX_ORIGINAL_BYTES);
    yield* git.contents(fitting.map(([id = '']) => id));
  }

  private async fromFile(base: Base, id: string): Promise<Buffer> {
    const place = base.originals[id];
    if (!place) return readFile(this.single(id));
    const [name, offset, size] = place;
    await using file = await open(this.batch(name));
    return (await file.read(Buffer.alloc(size), 0, size, offset)).buffer;
  }
}
