import { closeSync, existsSync, openSync, readSync } from 'node:fs';
import { readFile, stat, writeFile } from 'node:fs/promises';
import { cpus as hostCpus } from 'node:os';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { RigyardError } from '../../protocol/errors.js';
import { type BuildCache, digest } from '../images/build-cache.js';
import type { GuestParts, Image } from '../images/images.js';
import type { SharedCopies } from '../machines/shared-copies.js';
import { cpuOf, type Shape } from './command-line.js';
import type { Qemu } from './host-qemu.js';
import { unnamedCpuOption } from './processor.js';

const FILE = 'qemu.json';
/** In the folder of a snapshot or a machine: its own links to the cache's entries. */
export const HELD_PARTS = 'parts';
const part = z.object({
  id: z.string(),
  entry: z.string(),
  boots: z.literal(true).optional(),
  build: z.string().optional(),
});
export type Part = z.infer<typeof part>;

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
  /** The model of the host's processor, if the guest runs on that. */
  host_cpu: z.string().optional(),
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
  copies: SharedCopies;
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

export const layerNames = (count: number): string[] => Array.from({ length: count }, (_, index) => `layer-${index}`);

export const layersIn = (folder: string, count: number): string[] =>
  layerNames(count).map((name) => join(folder, name));

/** Tells a file from another that has since been built under its name. */
export async function stampOf(path: string): Promise<string> {
  return stat(path).then(
    ({ ino, mtimeMs }) => `${ino} ${mtimeMs}`,
    () => '',
  );
}

let hostCpuModel: string | undefined;
export const hostCpu = (): string | undefined => (hostCpuModel ??= hostCpus()[0]?.model);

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
  return {
    format: 1,
    accelerator,
    memory_bytes: memoryBytes,
    cpus,
    cpu: cpuOf(shape),
    host_cpu: accelerator === 'tcg' ? undefined : hostCpu(),
    parts: entries,
    layers,
  };
}

/** Looks first among what the snapshot or machine in `holder` holds itself. */
export function findPart(each: Part, stores: PartStores, holder: string): Image {
  const held = join(holder, HELD_PARTS, each.entry);
  const folder = existsSync(held) ? held : join(storeOf(stores, each).root, each.entry);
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
}

/** `agent` takes the place of the saved machine's own. */
export function shapeOf(
  { accelerator, memory_bytes, cpus, cpu, parts }: MachineConfig,
  qemu: Qemu,
  stores: PartStores,
  holder: string,
  agent?: Image,
): Shape {
  const found = (each: Part): Image => findPart(each, stores, holder);
  const images: GuestParts = { root: found(parts.root), kit: found(parts.kit), agent: agent ?? found(parts.agent) };
  return {
    qemu,
    accelerator,
    parts: images,
    memoryBytes: memory_bytes,
    cpus,
    cpu: cpu ?? unnamedCpuOption(qemu, accelerator),
  };
}

/** Keeps the machine's disks in their stores for as long as the folder exists. */
export async function leaseParts(folder: string, { parts }: MachineConfig, stores: PartStores): Promise<void> {
  await Promise.all(Object.values(parts).map((each) => storeOf(stores, each).lease(each.entry, folder)));
}

/** Also leases the machine's disks. */
export async function writeConfig(folder: string, config: MachineConfig, stores: PartStores): Promise<void> {
  await Promise.all([writeFile(join(folder, FILE), JSON.stringify(config)), leaseParts(folder, config, stores)]);
}

export async function readConfig(folder: string): Promise<MachineConfig> {
  if (!existsSync(join(folder, FILE))) throw new RigyardError('unavailable', 'The snapshot is gone from the home.');
  return machineConfig.parse(JSON.parse(await readFile(join(folder, FILE), 'utf8')));
}
