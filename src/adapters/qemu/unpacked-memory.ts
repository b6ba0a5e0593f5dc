import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import * as Effect from 'effect/Effect';
import type { Scope } from 'effect/Scope';
import { copySparse } from '../host/copy-sparse.js';
import { Keeper } from '../machines/keeper.js';
import { type Task, waitFor } from '../machines/task.js';
import { createSparse } from './launch.js';
import { BASE, PAGE_MAP, readPageMap } from './pages/page-map.js';
import { SavedMemory } from './pages/saved-memory.js';

interface Unpacking {
  users: number;
  unwanted: AbortController;
  /** It has no process. Its folder is among those of machines, so that a later server sweeps it. */
  keeper: Promise<Keeper>;
  file: Promise<string>;
}

/** Writes a snapshot's memory as one file. */
export async function unpackMemory(
  snapshot: string,
  memoryBytes: number,
  path: string,
  signal: AbortSignal,
): Promise<void> {
  const base = join(snapshot, BASE);
  const [map] = await Promise.all([
    readPageMap(snapshot, memoryBytes),
    existsSync(base) ? copySparse(base, path, { signal }) : createSparse(path, memoryBytes),
  ]);
  await using memory = new SavedMemory(snapshot, map);
  await using file = await open(path, 'r+');
  await memory.patch(file, signal);
}

/** Gives QEMU a file to map. Machines that start from one snapshot at once get the same, and so share their memory. */
export class UnpackedMemory {
  private readonly current = new Map<string, Unpacking>();

  constructor(private readonly machinesFolder: string) {}

  /** The file may be unlinked when the scope ends. */
  of(saved: string, memoryBytes: number): Effect.Effect<string, unknown, Scope> {
    if (!existsSync(join(saved, PAGE_MAP))) return Effect.succeed(join(saved, BASE));
    const joined = Effect.acquireRelease(
      Effect.sync(() => this.join(saved, memoryBytes)),
      (unpacking) => Effect.ignore(this.leave(saved, unpacking)),
    );
    return Effect.flatMap(joined, ({ file }) => waitFor(() => file));
  }

  private join(saved: string, memoryBytes: number): Unpacking {
    const unpacking = this.current.get(saved) ?? this.begin(saved, memoryBytes);
    this.current.set(saved, unpacking);
    unpacking.users++;
    return unpacking;
  }

  private begin(saved: string, memoryBytes: number): Unpacking {
    const unwanted = new AbortController();
    const keeper = Keeper.create(this.machinesFolder);
    const file = keeper.then(async ({ folder }) => {
      await unpackMemory(saved, memoryBytes, join(folder, BASE), unwanted.signal);
      return join(folder, BASE);
    });
    return { users: 0, unwanted, keeper, file };
  }

  private leave(saved: string, unpacking: Unpacking): Task {
    return waitFor(async () => {
      if (--unpacking.users > 0) return;
      this.current.delete(saved);
      unpacking.unwanted.abort();
      await unpacking.file.catch(() => {});
      await (await unpacking.keeper).destroy();
    });
  }
}
