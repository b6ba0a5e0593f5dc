import { mkdirSync } from 'node:fs';
import { NO_MIRROR, SUITE } from '../adapters/images/debian-mirror.js';
import { storedMirrorFile } from '../adapters/images/stored-mirror.js';
import { Mirror } from '../adapters/vm-builder/mirror.js';
import type { Places } from '../home/places.js';
import { writePrivateFile } from '../home/private-file.js';
import { invalid, messageOf } from '../protocol/errors.js';

/** Whether work failed only because the host has no mirror of Debian. The error may have come through a rig's log. */
export function lacksMirror(error: unknown): boolean {
  return messageOf(error).includes(NO_MIRROR);
}

/** Lists of mirrors often give only a host's name. Plain HTTP is enough, since Debian signs all that is downloaded. */
function addressesFor(typed: string): string[] {
  const url = /\s/.test(typed) ? null : URL.parse(typed.includes('://') ? typed : `http://${typed}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash)
    throw invalid(`"${typed}" is not the address of a mirror. Give one such as http://mirror.example/debian.`);
  const address = url.href.replace(/\/+$/, '');
  return url.pathname === '/' ? [`${address}/debian`, address] : [address];
}

async function requireRelease(address: string, signal: AbortSignal): Promise<string> {
  const mirror = await Mirror.of([`deb ${address} ${SUITE} main`]);
  const release = String(await mirror.get(`dists/${SUITE}/InRelease`, signal));
  if (!release.includes(`Codename: ${SUITE}\n`)) throw invalid(`What it serves is not Debian's ${SUITE}.`);
  return address;
}

/** Keeps a mirror for later builds, if it has Debian's release. Its signature is checked by each build. */
export async function storeMirror({ cache }: Places, typed: string, signal: AbortSignal): Promise<void> {
  const faults: string[] = [];
  for (const address of addressesFor(typed.trim())) {
    const found = await requireRelease(address, signal).catch((error: unknown) => void faults.push(messageOf(error)));
    signal.throwIfAborted();
    if (!found) continue;
    mkdirSync(cache, { recursive: true });
    // The address may hold a password.
    return writePrivateFile(storedMirrorFile(cache), `${found}\n`);
  }
  throw invalid(`That is no mirror of Debian that this host can use. ${faults[0]}`);
}
