import { createHash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { readCleartextMessage, readKeys, verify } from 'openpgp';
import { RigyardError } from '../../protocol/errors.js';
import { SUITE } from '../images/debian-mirror.js';
import type { Mirror } from './mirror.js';
import { type Fields, fieldsOf, PackageIndex } from './package-index.js';

function refuse(why: string): never {
  throw new RigyardError(
    'unavailable',
    `The mirror cannot be trusted: ${why}. Try later, or name another in [images] mirror or with \`rigyard setup --mirror URL\`.`,
  );
}

/** The text of an `InRelease` file. As for apt, one good signature is enough: the others may be by newer keys. */
async function signedText(file: Buffer, keyring: Uint8Array): Promise<string> {
  const message = await readCleartextMessage({ cleartextMessage: String(file) }).catch(() =>
    refuse('its InRelease is not a signed file'),
  );
  const { data, signatures } = await verify({ message, verificationKeys: await readKeys({ binaryKeys: keyring }) });
  await Promise.any(signatures.map(({ verified }) => verified)).catch(() =>
    refuse("its InRelease has no good signature by Debian's keys"),
  );
  return data;
}

async function fetchHashed(mirror: Mirror, path: string, sha256: string | undefined): Promise<Buffer> {
  const bytes = await mirror.get(path);
  if (createHash('sha256').update(bytes).digest('hex') !== sha256) refuse(`${path} is not the file that Debian signed`);
  return bytes;
}

/** Reads the list of packages, by a chain of hashes that starts at a signature. */
export async function readIndex(mirror: Mirror, arch: string, keyring: Uint8Array): Promise<PackageIndex> {
  const release = fieldsOf(await signedText(await mirror.get(`dists/${SUITE}/InRelease`), keyring));
  if (release.Codename !== SUITE) refuse(`it offers ${release.Codename} as ${SUITE}`);
  if (Date.parse(release['Valid-Until'] ?? '') < Date.now()) refuse('its InRelease has expired');
  const name = `main/binary-${arch}/Packages.gz`;
  const rows = (release.SHA256 ?? '').split('\n').map((row) => row.trim().split(/ +/));
  const packed = await fetchHashed(mirror, `dists/${SUITE}/${name}`, rows.find((row) => row[2] === name)?.[0]);
  return new PackageIndex(String(await promisify(gunzip)(packed)));
}

export function fetchPackage(mirror: Mirror, { Filename = '', SHA256 }: Fields): Promise<Buffer> {
  return fetchHashed(mirror, Filename, SHA256);
}
