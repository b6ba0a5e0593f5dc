import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as Effect from 'effect/Effect';
import * as Schedule from 'effect/Schedule';
import { z } from 'zod';
import type { ReportStage } from '../../actors/host/machine.js';
import { invalid, RigyardError } from '../../protocol/errors.js';
import { DIGEST } from '../../protocol/image-reference.js';
import { tryJson } from '../../protocol/json.js';
import { LIMITS } from '../../protocol/limits.js';
import { formatSize } from '../../protocol/units.js';
import { abortOn, runTask, step, type Task } from '../machines/task.js';
import { type Blob, DOCUMENT_BYTES, PassingFault, type Registry } from './registry/registry.js';

const ARCH = process.arch === 'x64' ? 'amd64' : process.arch;
const BLOBS_AT_ONCE = 4;

const blob = z.object({
  digest: z.string().regex(DIGEST),
  size: z.int().min(0),
  // These would have the host fetch from any address.
  urls: z.array(z.never()).nullish(),
});
const manifest = z.object({
  config: blob.extend({ size: z.int().min(0).max(DOCUMENT_BYTES) }),
  layers: z.array(blob).max(500),
});
const platform = z.object({ os: z.string().max(40), architecture: z.string().max(40) });
const index = z.object({ manifests: z.array(blob.extend({ platform: platform.optional() })) });
const config = platform.extend({
  config: z
    .object({ Env: z.array(z.string().max(100_000)).max(2000).nullish(), WorkingDir: z.string().max(4000).nullish() })
    .nullish(),
});

/** An image as its registry has it. */
export interface Download {
  /** File names in its folder, from the lowest up. */
  layers: string[];
  bytes: number;
  env: Record<string, string>;
  workdir: string | null;
}

export const digestOf = (bytes: Buffer): string => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
export const hexOf = (digest: string): string => digest.slice(digest.indexOf(':') + 1);
const isOurs = ({ os, architecture }: z.infer<typeof platform>): boolean => os === 'linux' && architecture === ARCH;

function read<Schema extends z.ZodType>(schema: Schema, bytes: Buffer): z.output<Schema> {
  const { data, success } = schema.safeParse(tryJson(String(bytes)));
  if (success) return data;
  throw invalid("It is not a container image in the OCI format, or in version 2 of Docker's.");
}

function foreign(platforms: z.infer<typeof platform>[]): RigyardError {
  // An index lists attestations under this name.
  const builds = platforms.filter(({ os }) => os !== 'unknown');
  const names = [...new Set(builds.map(({ os, architecture }) => `${os}/${architecture}`))].slice(0, 10);
  return new RigyardError(
    'invalid',
    `It lacks a build for linux/${ARCH}, the platform of this host.`,
    `It has ${names.join(', ')}.`,
  );
}

export async function verifiedManifest(registry: Registry, digest: string): Promise<Buffer> {
  const bytes = await registry.manifest(digest);
  if (digestOf(bytes) === digest) return bytes;
  throw new RigyardError('unavailable', `What the registry sent does not match the digest ${digest}.`);
}

function saveBlobs(registry: Registry, blobs: readonly Blob[], folder: string, report: ReportStage): Task {
  // An image can list a layer twice.
  const distinct = [...new Map(blobs.map((each) => [each.digest, each])).values()];
  const total = distinct.reduce((sum, { size }) => sum + size, 0);
  const received = distinct.map(() => 0);
  let shown: number | undefined;
  const show = (index: number, bytes: number): void => {
    received[index] = bytes;
    const percent = Math.min(95, 5 * Math.floor((20 * received.reduce((a, b) => a + b)) / Math.max(1, total)));
    if (percent !== shown) report(`pulling the image: ${percent}% of ${formatSize(total)}`);
    shown = percent;
  };
  const save = (each: Blob, index: number): Task =>
    Effect.retry(
      step((signal) =>
        registry.saveBlob(each, join(folder, hexOf(each.digest)), (bytes) => show(index, bytes), signal),
      ),
      { times: 2, schedule: Schedule.exponential(500), while: (error) => error instanceof PassingFault },
    );
  return Effect.forEach(distinct, save, { concurrency: BLOBS_AT_ONCE, discard: true });
}

/** Fetches this host's build of an image into an empty folder. */
export async function download(
  registry: Registry,
  digest: string,
  folder: string,
  report: ReportStage,
  signal: AbortSignal,
): Promise<Download> {
  let bytes = await verifiedManifest(registry, digest);
  const { manifests } = read(index.partial(), bytes);
  if (manifests) {
    const own = manifests.find((each) => each.platform && isOurs(each.platform));
    if (!own) throw foreign(manifests.flatMap((each) => each.platform ?? []));
    bytes = await verifiedManifest(registry, own.digest);
  }
  const parts = read(manifest, bytes);
  const total = parts.layers.reduce((sum, { size }) => sum + size, 0);
  if (total > LIMITS.imageBytes)
    throw new RigyardError(
      'too_large',
      `It has ${formatSize(total)}, and the limit is ${formatSize(LIMITS.imageBytes)}.`,
    );

  await runTask(abortOn(signal)(saveBlobs(registry, [parts.config, ...parts.layers], folder, report)));
  const settings = read(config, await readFile(join(folder, hexOf(parts.config.digest))));
  if (!isOurs(settings)) throw foreign([settings]);
  const pairs = (settings.config?.Env ?? []).flatMap((line) => {
    const [, name, value = ''] = /^([^=\0]+)=([^\0]*)$/.exec(line) ?? [];
    return name ? [[name, value]] : [];
  });
  return {
    layers: parts.layers.map((layer) => hexOf(layer.digest)),
    bytes: total,
    env: Object.fromEntries(pairs),
    workdir: settings.config?.WorkingDir || null,
  };
}
