import { createHash } from 'node:crypto';

const MAGIC = 0xfeed_feed;
const VERSION = 2;
const TRUSTED_CERTIFICATE = 2;
/** The usual one. It guards only the checksum. */
const PASSWORD = Buffer.from('changeit', 'utf16le').swap16();
const SALT = 'Mighty Aphrodite';

function number(value: number, bytes: 2 | 4): Buffer {
  const field = Buffer.alloc(bytes);
  field.writeUIntBE(value, 0, bytes);
  return field;
}

const text = (ascii: string): Buffer[] => [number(ascii.length, 2), Buffer.from(ascii)];

/** Certificates in DER as a JKS file, which every version of Java reads without a password. */
export function javaKeystore(certificates: readonly Buffer[]): Buffer {
  const entries = certificates.flatMap((der, index) => {
    const addedAt = Buffer.alloc(8);
    return [
      number(TRUSTED_CERTIFICATE, 4),
      ...text(`ca-${index}`),
      addedAt,
      ...text('X.509'),
      number(der.length, 4),
      der,
    ];
  });
  const body = Buffer.concat([number(MAGIC, 4), number(VERSION, 4), number(certificates.length, 4), ...entries]);
  return Buffer.concat([body, createHash('sha1').update(PASSWORD).update(SALT).update(body).digest()]);
}
