import { randomBytes } from 'node:crypto';
import { readFile, rm, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as Effect from 'effect/Effect';
import type { Scope } from 'effect/Scope';
import { virtualSize } from '../custom-images/qcow2.js';
import { copySparse } from '../host/copy-sparse.js';
import type { Keeper } from '../machines/keeper.js';
import { storedBytes } from '../machines/snapshot-folders.js';
import { step, type Task } from '../machines/task.js';
import { endJobs, runJob } from './block-jobs.js';
import { IMAGE_NODE, ROOT_NODE } from './command-line.js';
import { hasNode, nodesBelow, readBitmaps } from './disk-chain.js';
import { keptLayers } from './kept-layers.js';
import { createOverlay, DISK } from './launch.js';
import { layersIn } from './machine-config.js';
import { Qmp } from './qmp.js';
import type { Room } from './room.js';
import type { LayerBitmaps } from './save-history.js';

const TARGET_NODE = 'next-layer';

interface Plan {
  keeper: Keeper;
  /** The new snapshot, into which its parent's layers are already linked. */
  folder: string;
  parent: LayerBitmaps;
  /** The bitmaps that some snapshot of the machine still needs. */
  needed: ReadonlySet<string | null>;
  /** A file that QEMU can write. */
  scratch: string;
  room: Room;
}

/**
 * Has QEMU write what has changed on its disk as a new layer: a file that QEMU has written is not for the host to parse.
 * QEMU keeps a bitmap for each layer that it has written, of the blocks that the guest has changed since.
 */
export class LayerCopy {
  /** First it has what the early copy has missed. From the guest's stop on, it is the new layer's bitmap. */
  private readonly bitmap = `since-${randomBytes(6).toString('hex')}`;
  private kept = 0;
  private hasEarlyCopy = false;
  private isUnchanged = false;

  private constructor(private readonly plan: Plan) {}

  /** It first clears away what a save has left that was cut short. Its own work in QEMU ends with the scope. */
  static prepare(plan: Plan): Effect.Effect<LayerCopy, unknown, Scope> {
    const copy = new LayerCopy(plan);
    return Effect.gen(function* () {
      yield* copy.closeTarget();
      yield* Effect.addFinalizer(() =>
        Effect.ignore(
          Effect.andThen(
            copy.closeTarget(),
            step(() => truncate(plan.scratch)),
          ),
        ),
      );
      yield* copy.chooseLayers();
      yield* copy.openTarget();
      return copy;
    });
  }

  /** Copies while the guest runs, so that little is left for its pause. */
  copyEarly(): Task {
    return Effect.map(this.copyChanges(), (hasCopied) => {
      this.hasEarlyCopy = hasCopied;
    });
  }

  /** The guest must be stopped. */
  copyRest(): Task {
    const close = (qmp: Qmp): Task<unknown> =>
      Effect.andThen(
        qmp.execute('block-dirty-bitmap-clear', { node: ROOT_NODE, name: this.bitmap }),
        qmp.execute('blockdev-del', { 'node-name': TARGET_NODE }),
      );
    return Effect.suspend(() => this.copyChanges()).pipe(
      Effect.tap((hasCopied) => (this.isUnchanged = !hasCopied && !this.hasEarlyCopy)),
      Effect.andThen(Qmp.using(this.plan.keeper, close)),
      Effect.asVoid,
    );
  }

  /** Puts the layer into the snapshot, as a copy: QEMU could still write a file that it has had open. Gives the snapshot's layers. */
  async store(signal: AbortSignal): Promise<{ bitmaps: LayerBitmaps; inherited: number }> {
    const { folder, parent, scratch, room } = this.plan;
    if (this.isUnchanged) return { bitmaps: parent, inherited: parent.length };
    const [layer = '', ...merged] = layersIn(folder, parent.length + 1).slice(this.kept);
    await Promise.all([layer, ...merged].map((path) => rm(path, { force: true })));
    await copySparse(scratch, layer, { signal, findsZeros: true });
    room.take(await storedBytes(layer));
    return { bitmaps: [...parent.slice(0, this.kept), this.bitmap], inherited: this.kept };
  }

  private chooseLayers(): Task {
    const { keeper, folder, parent } = this.plan;
    return Effect.gen(this, function* () {
      const sizes = yield* step(() => Promise.all(layersIn(folder, parent.length).map(storedBytes)));
      this.kept = keptLayers(sizes);
      if (parent[this.kept - 1]) return;
      const below = yield* Qmp.using(keeper, nodesBelow);
      // The new layer is then the whole overlay, so QEMU first merges into that the layers which are not kept.
      this.kept = Math.min(this.kept, below.length - 1);
      const merge = { device: ROOT_NODE, 'base-node': below[this.kept], 'backing-file': IMAGE_NODE };
      if (this.kept < below.length - 1) yield* runJob(keeper, 'block-stream', merge);
    });
  }

  /** The snapshot's own overlay is empty, and so serves as the start of the layer too. */
  private openTarget(): Task {
    const { keeper, folder, scratch, needed } = this.plan;
    return Effect.gen(this, function* () {
      yield* step(async () => {
        await createOverlay(join(folder, DISK), await virtualSize(join(keeper.folder, DISK)));
        await writeFile(scratch, await readFile(join(folder, DISK)));
      });
      const qmp = yield* Qmp.connect(keeper);
      for (const name of (yield* readBitmaps(qmp)).keys())
        if (!needed.has(name)) yield* qmp.execute('block-dirty-bitmap-remove', { node: ROOT_NODE, name });
      yield* qmp.execute('block-dirty-bitmap-add', { node: ROOT_NODE, name: this.bitmap });
      const file = { driver: 'file', filename: scratch, locking: 'off' };
      const target = { driver: 'qcow2', 'node-name': TARGET_NODE, file, backing: null, cache: { 'no-flush': true } };
      yield* qmp.execute('blockdev-add', target);
    }).pipe(Effect.scoped);
  }

  private closeTarget(): Task {
    const { keeper } = this.plan;
    const close = (qmp: Qmp): Task<unknown> =>
      Effect.flatMap(hasNode(qmp, TARGET_NODE), (isOpen) =>
        isOpen ? qmp.execute('blockdev-del', { 'node-name': TARGET_NODE }) : Effect.void,
      );
    return Effect.andThen(endJobs(keeper), Effect.asVoid(Qmp.using(keeper, close)));
  }

  /** Copies what the target lacks, if anything has changed since the parent or the early copy. Tells whether it has. */
  private copyChanges(): Task<boolean> {
    const { keeper, parent, scratch, room } = this.plan;
    const latest = this.hasEarlyCopy ? this.bitmap : parent.at(-1);
    const bitmap = this.hasEarlyCopy ? this.bitmap : parent[this.kept - 1];
    // Without a bitmap, it is the whole overlay.
    const blocks = bitmap ? { sync: 'bitmap', bitmap, 'bitmap-mode': 'never' } : { sync: 'top' };
    const checkRoom = step(async () => room.require(await storedBytes(scratch)));
    return Effect.gen(function* () {
      if (latest && (yield* Qmp.using(keeper, readBitmaps)).get(latest) === 0) return false;
      yield* runJob(keeper, 'blockdev-backup', { device: ROOT_NODE, target: TARGET_NODE, ...blocks }, checkRoom);
      return true;
    });
  }
}
