import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Holds the mirror that a person named to set-up. It is in the cache, beside the images that are built from it. */
export const storedMirrorFile = (cache: string): string => join(cache, '.mirror');

/** The setting, or else the stored mirror. That is read each time, since it may be stored while a server runs. */
export function chosenMirror(setting: string | undefined, cache: string): string | undefined {
  const file = storedMirrorFile(cache);
  return setting ?? ((existsSync(file) && readFileSync(file, 'utf8').trim()) || undefined);
}
