import { appendFileSync, renameSync, statSync } from 'node:fs';
import { inHome, type Places } from '../../home/places.js';

const MAX_BYTES = 10 * 1024 ** 2;

/** Adds to the home's log. A full one becomes `server.log.1`. */
export function appendToLog(places: Places, text: string | Buffer): void {
  const path = inHome(places, 'log');
  try {
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES) renameSync(path, `${path}.1`);
    appendFileSync(path, text, { mode: 0o600 });
  } catch {
    // A full disk must not end the server.
  }
}

/** A line as the worker's logger writes it. */
export const warningLine = (msg: string): string =>
  `${JSON.stringify({ level: 40, time: Date.now(), pid: process.pid, msg })}\n`;
