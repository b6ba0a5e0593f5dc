import { closeSync, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Reserve } from '../adapters/sqlite/reserve.js';
import { describeDiskTrouble, diskTroubleOf } from '../protocol/disk-trouble.js';
import { errnoOf, messageOf, RigyardError } from '../protocol/errors.js';
import { inHome, type Places } from './places.js';

/** Makes the home, or says why no server can run on it. A full disk draws on the reserve, so that rigs can be closed. */
export function requireWritableHome(places: Places): void {
  const { home } = places;
  const probe = join(home, `.probe-${process.pid}`);
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    new Reserve(inHome(places, 'store')).drawForStart();
    closeSync(openSync(probe, 'w'));
    try {
      writeFileSync(probe, '\n');
    } finally {
      rmSync(probe);
    }
  } catch (error) {
    const trouble = diskTroubleOf(errnoOf(error));
    const why = trouble ? describeDiskTrouble(trouble, home) : `The home cannot be written: ${messageOf(error)}.`;
    throw new RigyardError('unavailable', `${why} To use another folder, set RIGYARD_HOME.`);
  }
}
