import { createReadStream, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { isQcow2 } from '../adapters/custom-images/qcow2.js';
import { packageFile } from '../adapters/host/package-files.js';
import { exportImages, importImages } from '../adapters/images/archive.js';
import { BuildCache } from '../adapters/images/build-cache.js';
import type { Places } from '../home/places.js';
import { imagesOf } from '../main/backends.js';
import { machineKinds } from '../main/machine-kinds.js';
import { loadSetup } from '../plugin-host/loading/set-up.js';
import { invalid } from '../protocol/errors.js';
import { REQUIRED_PACKAGES } from '../surfaces/computer/image.js';

export async function holdsDisk(file: string): Promise<boolean> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw invalid(`There is no file ${file}.`);
  return isQcow2(await buffer(createReadStream(file, { end: 3 })));
}

/** The script that readies a machine's disk for import. */
export async function prepareScript(): Promise<string> {
  const script = await readFile(packageFile('assets/image/prepare-desktop.sh'), 'utf8');
  return script.replace('@PACKAGES@', REQUIRED_PACKAGES.join(' '));
}

/** Writes those surfaces' images to a file, building them first if need be. Gives the images' ids. */
export async function exportImageFile(
  places: Places,
  file: string,
  surfaces: readonly string[],
  report: (stage: string) => void,
): Promise<string[]> {
  const { settings } = await loadSetup(places);
  const images = imagesOf(places, settings);
  const wanted = [];
  for (const { image } of machineKinds(settings, surfaces)) {
    const { kit, root } = await images.parts(image, report);
    wanted.push(kit, root);
  }
  report('writing the file, which takes a minute or so');
  await exportImages(images.cache, wanted, file);
  return [...new Set(wanted.map(({ id }) => id))];
}

export async function importImageFile(places: Places, file: string): Promise<string[]> {
  return importImages(new BuildCache(places.cache), file);
}
