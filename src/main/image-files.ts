import { exportImages, importImages } from '../adapters/images/archive.js';
import type { ImageInfo } from '../adapters/images/images.js';
import { imagesOf } from './machinery.js';
import type { Places } from './places.js';
import { loadSettings } from './settings.js';

export function listImages(places: Places): Promise<ImageInfo[]> {
  return imagesOf(places, loadSettings(places)).list();
}

/** Writes what the home's settings call for to a file, building it first if need be. Gives the images' ids. */
export async function exportImageFile(
  places: Places,
  file: string,
  report: (stage: string) => void,
): Promise<string[]> {
  const settings = loadSettings(places);
  const images = imagesOf(places, settings);
  const wanted = [];
  for (const { image } of settings.surfaces.values()) {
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
