import { createHash } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { BootImage, ReportStage } from '../../actors/host/machine.js';
import { runProgram } from '../../plugin/programs.js';
import { errnoOf, invalid, RigyardError } from '../../protocol/errors.js';
import { type AddedImage, DESKTOP_IMAGE } from '../../protocol/images.js';
import { LIMITS } from '../../protocol/limits.js';
import { formatSize } from '../../protocol/units.js';
import { type BuildCache, CUSTOM_PREFIX } from '../images/build-cache.js';
import { hexOf } from './download.js';
import { checkHeader, HEADER_BYTES } from './qcow2.js';

const REPORT_BYTES = 128 * 1024 ** 2;
/** From `qemu-img check`: some space is wasted, which does no harm. */
const LEAKED_CLUSTERS = 3;

const entryOf = (digest: string): string => CUSTOM_PREFIX + hexOf(digest);

/** Nothing could fetch an imported disk again, so this store is in the home, not in the cache. */
export async function receiveDisk(
  store: BuildCache,
  source: AsyncIterable<Uint8Array>,
  report: ReportStage,
): Promise<AddedImage> {
  if (process.arch !== 'x64') throw new RigyardError('unavailable', 'Only an x86-64 host boots an imported disk.');
  const hash = createHash('sha256');
  let bytes = 0;
  async function* checked(): AsyncGenerator<Uint8Array> {
    const start: Uint8Array[] = [];
    for await (const part of source) {
      if (bytes < HEADER_BYTES) start.push(part);
      bytes += part.length;
      if (bytes >= HEADER_BYTES && start.length > 0) checkHeader(Buffer.concat(start.splice(0)));
      if (bytes > LIMITS.importedBytes)
        throw new RigyardError('too_large', `The disk is over ${formatSize(LIMITS.importedBytes)}.`);
      report(`receiving the disk${bytes < REPORT_BYTES ? '' : `: ${formatSize(bytes - (bytes % REPORT_BYTES))}`}`);
      hash.update(part);
      yield part;
    }
    if (bytes < HEADER_BYTES) checkHeader(Buffer.concat(start));
  }

  const build = async (draft: string): Promise<string> => {
    const file = join(draft, 'disk');
    await pipeline(checked(), createWriteStream(file)).catch((error: unknown) => {
      if (errnoOf(error) === 'ENOSPC') throw new RigyardError('unavailable', "The server's disk is full.");
      throw errnoOf(error) === 'ECONNRESET' ? new RigyardError('cancelled', 'The upload broke off.') : error;
    });
    report('checking the disk');
    await runProgram('qemu-img', ['check', '-f', 'qcow2', file], { allow: [LEAKED_CLUSTERS] }).catch(
      (error: unknown) => {
        if (error instanceof RigyardError) throw error;
        throw invalid('The disk cannot be imported: it is cut short or damaged. `qemu-img check` says how.');
      },
    );
    return entryOf(hash.digest('hex'));
  };
  const folder = await store.obtain({ key: 'import', find: async () => undefined, build }, report);
  const digest = `sha256:${basename(folder).slice(CUSTOM_PREFIX.length)}`;
  return { name: DESKTOP_IMAGE, source: 'disk', digest, system: null, bytes };
}

export function diskRoot(store: BuildCache, digest: string): NonNullable<BootImage['root']> {
  const id = entryOf(digest);
  if (existsSync(join(store.root, id))) return { id, folder: join(store.root, id), boots: true };
  throw new RigyardError('unavailable', 'The imported desktop is gone from the home. Import it again, or remove it.');
}
