import { closeSync, existsSync, openSync, readSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { RigyardError } from '../../protocol/errors.js';
import { type BuildCache, digest } from '../images/build-cache.js';
import type { GuestParts, Image } from '../images/images.js';
import { cpuOf, type Shape } from './command-line.js';
import type { Qemu } from './host-qemu.js';
import { unnamedCpuOption } from './processor.js';

const FILE = 'qemu.json';
const part = z.object({
  id: z.string(),
  entry: z.string(),
  boots: z.literal(true).optional(),
  build: z.string().optional(),
});
type Part = z.infer<typeof part>;

/** What a machine or a snapshot is made of. A change to the devices on QEMU's command line needs a new `format`. */
const machineConfig = z.object({
  format: z.literal(1),
  accelerator: z.enum(['kvm', 'hvf', 'tcg']),
  memory_bytes: z.number(),
  cpus: z.number(),
  /** A running guest has chosen its code by its processor's features, so they must not change under it. */
  cpu: z
    .string()
    .regex(/^[\w,+-]+$/)
    .optional(),
  parts: z.object({ root: part, kit: part, agent: part }),
  /** How many files lie between the image and the overlay. */
  layers: z.number(),
  /** Only a machine has this: the template or snapshot that holds its layers, and the memory that it has mapped. */
  saved: z.object({ folder: z.string(), stamp: z.string() }).optional(),
});
export type MachineConfig = z.infer<typeof machineConfig>;

/** An imported disk is in the home, and all else in the cache. */
export interface PartStores {
  cache: BuildCache;
  disks: BuildCache;
}

const storeOf = (stores: PartStores, { boots }: Part): BuildCache => (boots ? stores.disks : stores.cache);

/** The start of a disk, which holds its file system's random id. */
const HEAD_BYTES = 4096;

/**
 * Tells one build of a disk from another. An image that is built again from the same packages has the same name, but its
 * files lie in other blocks, so what a machine wrote over the old one would make a damaged disk of it.
 */
function buildOf(folder: string): string {
  const fd = openSync(join(folder, 'disk'), 'r');
  try {
    const head = Buffer.alloc(HEAD_BYTES);
    readSync(fd, head, 0, HEAD_BYTES, 0);
    return digest(head);
  } finally {
    closeSync(fd);
  }
}

/** The agent's disk is left out: a guest reads it once, as it boots. */
export function buildsOf({ root, kit }: GuestParts): Record<'root' | 'kit', string> {
  return { root: buildOf(root.folder), kit: buildOf(kit.folder) };
}

export const layersIn = (folder: string, count: number): string[] =>
  Array.from({ length: count }, (_, index) => join(folder, `layer-${index}`));

export function configOf(shape: Shape, layers: number): MachineConfig {
  const { accelerator, memoryBytes, cpus, parts } = shape;
  const named = ({ id, folder, boots }: Image): Part => ({ id, entry: basename(folder), boots });
  const { root, kit, agent } = parts;
  const builds = buildsOf(parts);
  const entries = {
    root: { ...named(root), build: builds.root },
    kit: { ...named(kit), build: builds.kit },
    agent: named(agent),
  };
  return { format: 1, accelerator, memory_bytes: memoryBytes, cpus, cpu: cpuOf(shape), parts: entries, layers };
}

export function shapeOf(
  { accelerator, memory_bytes, cpus, cpu, parts }: MachineConfig,
  qemu: Qemu,
  stores: PartStores,
): Shape {
  const found = (each: Part): Image => {
    const folder = join(storeOf(stores, each).root, each.entry);
    if (!existsSync(folder))
      throw new RigyardError(
        'unavailable',
        `The saved machine needs ${each.entry}, which is gone from the cache. Import it from a file of \`rigyard image export\`.`,
      );
    if (each.build !== undefined && each.build !== buildOf(folder)) {
      const fix =
        'Remove the new build from the cache, and import the earlier one from a file of `rigyard image export`.';
      throw new RigyardError(
        'unavailable',
        `The saved machine needs an earlier build of ${each.entry}, which has since been built again. ${fix}`,
      );
    }
    return { id: each.id, folder, boots: each.boots };
  };
  const images: GuestParts = { root: found(parts.root), kit: found(parts.kit), agent: found(parts.agent) };
  return {
    qemu,
    accelerator,
    parts: images,
    memoryBytes: memory_bytes,
    cpus,
    cpu: cpu ?? unnamedCpuOption(qemu, accelerator),
  };
}

/** Also leases the machine's disks, so that they stay in their stores for as long as the folder exists. */
export async function writeConfig(folder: string, config: MachineConfig, stores: PartStores): Promise<void> {
  const leases = Object.values(config.parts).map((each) => storeOf(stores, each).lease(each.entry, folder));
  await Promise.all([writeFile(join(folder, FILE), JSON.stringify(config)), ...leases]);
}

export async function readConfig(folder: string): Promise<MachineConfig> {
  if (!existsSync(join(folder, FILE))) throw new RigyardError('unavailable', 'The snapshot is gone from the home.');
  return machineConfig.parse(JSON.parse(await readFile(join(folder, FILE), 'utf8')));
}
