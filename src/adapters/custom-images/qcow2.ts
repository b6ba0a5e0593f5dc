import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { invalid } from '../../protocol/errors.js';

const MAGIC = '514649fb';
/** The header and its extensions lie in the first cluster, which is at most this. */
export const HEADER_BYTES = 2 * 1024 ** 2;
const AT = { version: 4, backingFile: 8, size: 24, encryption: 32, features: 72, length: 100 };
const VERSION_2_LENGTH = 72;
const EXTERNAL_DATA = { feature: 4n, extension: 0x44415441 };

const refuse = (why: string): never => {
  throw invalid(`The disk cannot be imported: ${why}`);
};

export const isQcow2 = (start: Buffer): boolean => start.toString('hex', 0, 4) === MAGIC;

function namesDataFile(header: Buffer): boolean {
  const isOld = header.readUInt32BE(AT.version) === 2;
  if (!isOld && header.readBigUInt64BE(AT.features) & EXTERNAL_DATA.feature) return true;
  let at = isOld ? VERSION_2_LENGTH : header.readUInt32BE(AT.length);
  for (
    ;
    at + 8 <= header.length && header.readUInt32BE(at) !== 0;
    at += 8 + 8 * Math.ceil(header.readUInt32BE(at + 4) / 8)
  )
    if (header.readUInt32BE(at) === EXTERNAL_DATA.extension) return true;
  return false;
}

/** It is read here and not by `qemu-img`, which would open the files that it names. */
export function checkHeader(header: Buffer): void {
  const whole = 'Make it one file with `qemu-img convert -O qcow2 OLD NEW`.';
  if (!isQcow2(header) || header.length < AT.length + 4 || ![2, 3].includes(header.readUInt32BE(AT.version)))
    refuse('it is not a qcow2 file. `qemu-img convert -O qcow2 OLD NEW` makes one.');
  if (header.readBigUInt64BE(AT.backingFile) !== 0n) refuse(`it names a backing file. ${whole}`);
  if (namesDataFile(header)) refuse(`it names an external data file. ${whole}`);
  if (header.readUInt32BE(AT.encryption) !== 0) refuse('it is encrypted.');
}

/** The size that a guest sees. */
export async function virtualSize(file: string): Promise<number> {
  return Number((await buffer(createReadStream(file, { start: AT.size, end: AT.size + 7 }))).readBigUInt64BE());
}
