import { existsSync } from 'node:fs';

/** Docker and Podman each leave a file. */
export function isInContainer(): boolean {
  return existsSync('/.dockerenv') || existsSync('/run/.containerenv');
}
