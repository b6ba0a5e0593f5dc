import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { invalid } from '../protocol/errors.js';
import { inHome, type Places } from './places.js';
import { writePrivateFile } from './private-file.js';

/** `RIGYARD_SECRET_KEY`, or else a key that is made in the home. */
export function loadSecretKey(places: Places): Buffer {
  const path = inHome(places, 'secretKey');
  const given = process.env.RIGYARD_SECRET_KEY;
  if (!given && !existsSync(path)) writePrivateFile(path, `${randomBytes(32).toString('hex')}\n`);
  const hex = (given || readFileSync(path, 'utf8')).trim();
  if (/^[0-9a-f]{64}$/i.test(hex)) return Buffer.from(hex, 'hex');
  throw invalid(`${given ? 'RIGYARD_SECRET_KEY' : path} must hold 64 hex digits.`);
}
