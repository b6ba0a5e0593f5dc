import { exportImages, importImages } from '../adapters/images/archive.js';
import type { ImageInfo } from '../adapters/images/images.js';
import { machineKinds } from './machine-kinds.js';
import { imagesOf } from './machinery.js';
import type { Places } from './places.js';
import { loadSettings } from './settings.js';

export function listImages(places: Places): Promise<ImageInfo[]> {
  return imagesOf(places, loadSettings(places)).list();
}

/** Writes those surfaces' images to a file, building them first if need be. Gives the images' ids. */
export async function exportImageFile(
  places: Places,
  file: string,
  surfaces: readonly string[],
  report: (stage: string) => void,
): Promise<string[]> {
  const settings = loadSettings(places);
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

export function importImageFile(places: Places, file: string): Promise<string[]> {
  return importImages(imagesOf(places, loadSettings(places)).cache, file);
}
