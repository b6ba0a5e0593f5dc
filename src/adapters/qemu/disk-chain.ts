import { join } from 'node:path';
import * as Effect from 'effect/Effect';
import { z } from 'zod';
import type { Keeper } from '../machines/keeper.js';
import type { Task } from '../machines/task.js';
import { IMAGE_NODE, ROOT_NODE } from './command-line.js';
import { DISK } from './launch.js';
import { Qmp } from './qmp.js';

const nodes = z.array(
  z.object({
    'node-name': z.string(),
    drv: z.string(),
    backing_file_depth: z.number().int().nonnegative(),
    'dirty-bitmaps': z.array(z.object({ name: z.string().optional(), count: z.number() })).optional(),
  }),
);

function listNodes(qmp: Qmp, { flat }: { flat: boolean }): Task<z.infer<typeof nodes>> {
  return Effect.map(qmp.execute('query-named-block-nodes', { flat }), (reply) => nodes.parse(reply));
}

export function hasNode(qmp: Qmp, name: string): Task<boolean> {
  return Effect.map(listNodes(qmp, { flat: true }), (all) => all.some((node) => node['node-name'] === name));
}

/** By name: how many bytes each of the overlay's bitmaps has seen written. */
export function readBitmaps(qmp: Qmp): Task<Map<string, number>> {
  return Effect.map(listNodes(qmp, { flat: true }), (all) => {
    const bitmaps = all.find((node) => node['node-name'] === ROOT_NODE)?.['dirty-bitmaps'] ?? [];
    return new Map(bitmaps.flatMap(({ name, count }) => (name ? [[name, count]] : [])));
  });
}

/** The node of the image, and then that of each layer which is now below the overlay. */
export function nodesBelow(qmp: Qmp): Task<string[]> {
  // A flat list, which is much shorter, does not give the depths.
  return Effect.flatMap(listNodes(qmp, { flat: false }), (all) => {
    const top = all.find((node) => node['node-name'] === ROOT_NODE)?.backing_file_depth ?? 0;
    const layers = all
      .filter(({ drv, backing_file_depth: depth }) => drv === 'qcow2' && depth > 0 && depth < top)
      .sort((a, b) => a.backing_file_depth - b.backing_file_depth);
    const below = [IMAGE_NODE, ...layers.map((node) => node['node-name'])];
    return below.length === top ? Effect.succeed(below) : Effect.fail(new Error("QEMU's disk has unknown layers."));
  });
}

/** From now on, a flush by the guest reaches the host's disk. QEMU resets each option that is not given again. */
export function honourFlushes(keeper: Keeper): Task {
  return Qmp.using(keeper, (qmp) =>
    Effect.gen(function* () {
      const below = yield* nodesBelow(qmp);
      const cache = { 'no-flush': false };
      const file = { driver: 'file', filename: join(keeper.folder, DISK), locking: 'off', cache };
      const root = { driver: 'qcow2', 'node-name': ROOT_NODE, file, backing: below.at(-1), discard: 'unmap', cache };
      yield* qmp.execute('blockdev-reopen', { options: [root] });
    }),
  );
}
