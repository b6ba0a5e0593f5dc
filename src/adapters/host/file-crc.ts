import { open } from 'node:fs/promises';
import { crc32 } from 'node:zlib';

const BLOCK_BYTES = 1024 ** 2;

/** A checksum against damage, and not against an attacker. */
export async function crcOf(path: string, signal?: AbortSignal): Promise<number> {
  await using file = await open(path);
  const block = Buffer.allocUnsafeSlow(BLOCK_BYTES);
  for (let crc = 0; ; ) {
    signal?.throwIfAborted();
    const { bytesRead } = await file.read(block, 0, BLOCK_BYTES, null);
    if (bytesRead === 0) return crc;
    crc = crc32(block.subarray(0, bytesRead), crc);
  }
}
