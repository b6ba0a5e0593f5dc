import { createHash } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { ReportStage } from '../../actors/host/machine.js';
import { AbortScope } from '../../protocol/abort.js';
import { invalid, RigyardError } from '../../protocol/errors.js';
import { DIGEST } from '../../protocol/image-reference.js';
import { tryJson } from '../../protocol/json.js';
import { LIMITS } from '../../protocol/limits.js';
import { formatSize } from '../../protocol/units.js';
import type { Skopeo } from './skopeo.js';

const ARCH = process.arch === 'x64' ? 'amd64' : process.arch;
const PROGRESS_MS = 200;
const STALLED_MS = 5 * 60_000;

const blob = z.object({
  digest: z.string().regex(DIGEST),
  size: z.int().min(0),
  // These would have the host fetch from any address.
  urls: z.array(z.never()).nullish(),
});
const manifest = z.object({ config: blob, layers: z.array(blob).max(500) });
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

export async function verifiedManifest(
  skopeo: Skopeo,
  repository: string,
  digest: string,
  signal: AbortSignal,
): Promise<Buffer> {
  const bytes = await skopeo.manifest(`${repository}@${digest}`, signal);
  if (digestOf(bytes) === digest) return bytes;
  throw new RigyardError('unavailable', `What the registry sent does not match the digest ${digest}.`);
}

/** Says how far the folder has filled, and aborts if it stands still or outgrows what was announced. */
function follow(folder: string, total: number, scope: AbortScope, report: ReportStage): Disposable {
  let last = { bytes: -1, at: 0 };
  const look = (): void => {
    const sizes = readdirSync(folder).map((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0);
    const bytes = sizes.reduce((sum, size) => sum + size, 0);
    if (bytes !== last.bytes) last = { bytes, at: performance.now() };
    if (performance.now() - last.at > STALLED_MS)
      scope.abort(new RigyardError('unavailable', 'The registry stopped sending.'));
    if (bytes > LIMITS.imageBytes)
      scope.abort(new RigyardError('too_large', 'The registry is sending more bytes than its manifest lists.'));
    report(
      `pulling the image: ${Math.min(95, 5 * Math.floor((20 * bytes) / Math.max(1, total)))}% of ${formatSize(total)}`,
    );
  };
  look();
  const timer = setInterval(look, PROGRESS_MS);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}

/** Fetches this host's build of an image into an empty folder. */
export async function download(
  { skopeo, repository, digest }: { skopeo: Skopeo; repository: string; digest: string },
  folder: string,
  report: ReportStage,
  signal: AbortSignal,
): Promise<Download> {
  let bytes = await verifiedManifest(skopeo, repository, digest, signal);
  const { manifests } = read(index.partial(), bytes);
  if (manifests) {
    const own = manifests.find((each) => each.platform && isOurs(each.platform));
    if (!own) throw foreign(manifests.flatMap((each) => each.platform ?? []));
    bytes = await verifiedManifest(skopeo, repository, own.digest, signal);
  }
  const parts = read(manifest, bytes);
  const total = parts.layers.reduce((sum, { size }) => sum + size, 0);
  if (total > LIMITS.imageBytes)
    throw new RigyardError(
      'too_large',
      `It has ${formatSize(total)}, and the limit is ${formatSize(LIMITS.imageBytes)}.`,
    );

  using scope = new AbortScope(signal);
  using _progress = follow(folder, total, scope, report);
  await skopeo.copy(`${repository}@${digestOf(bytes)}`, folder, scope.signal);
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
