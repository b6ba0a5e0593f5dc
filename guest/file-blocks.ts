import { constants } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { MAX_UNREAD_BYTES } from '../src/protocol/link.js';
import { ownKernel } from './identity.js';

const BLOCK_BYTES = 2 * 1024 * 1024;
/** A lasting stream holds on to what may be unread, and a frame more. Beside those blocks, one is being sent and one read. */
const SENDING_BLOCKS = MAX_UNREAD_BYTES / BLOCK_BYTES + 3;

/** A buffer that can grow is mapped by itself, and so starts on a page, as direct reads and writes need. */
const alignedBlock = (): Buffer =>
  Buffer.from(Reflect.construct(ArrayBuffer, [BLOCK_BYTES, { maxByteLength: BLOCK_BYTES }]), 0, BLOCK_BYTES);

async function writeAt(file: FileHandle, bytes: Buffer, position: number): Promise<void> {
  for (let done = 0; done < bytes.length; )
    done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
}

/**
 * In a virtual machine a large file bypasses the page cache, which is slow to fill under emulation, and would stay in the
 * host's memory. Not every file system allows that.
 */
async function openDirect(path: string, flags: number): Promise<FileHandle | undefined> {
  return ownKernel ? open(path, flags | constants.O_DIRECT).catch(() => undefined) : undefined;
}

/** Sends a file, reading one block while the last is sent. */
export async function sendFile(file: FileHandle, size: number, send: (bytes: Buffer) => Promise<void>): Promise<void> {
  const direct = size > BLOCK_BYTES ? await openDirect(`/proc/self/fd/${file.fd}`, constants.O_RDONLY) : undefined;
  const blocks: Buffer[] = [];
  let filled = 0;
  const readAt = async (position: number): Promise<Buffer> => {
    const into = (blocks[filled % SENDING_BLOCKS] ??= alignedBlock());
    const from = (position % BLOCK_BYTES === 0 && direct) || file;
    const { bytesRead } = await from.read(into, 0, BLOCK_BYTES, position);
    if (bytesRead < BLOCK_BYTES) return Buffer.from(into.subarray(0, bytesRead));
    filled++;
    return into;
  };
  try {
    for (let bytes = await readAt(0), position = 0; bytes.length > 0; )
      [bytes] = await Promise.all([readAt((position += bytes.length)), send(bytes)]);
  } finally {
    await direct?.close();
  }
}

/** Makes a file, writing one block while the next arrives. */
export async function writeNewFile(path: string, source: AsyncIterable<Buffer>): Promise<void> {
  const file = await open(path, 'w');
  let direct: Promise<FileHandle | undefined> | undefined;
  const writeBlock = async (block: Buffer, position: number): Promise<void> => {
    await writeAt((await (direct ??= openDirect(path, constants.O_WRONLY))) ?? file, block, position);
  };
  let [block, spare]: [Buffer, Buffer?] = [alignedBlock()];
  let filled = 0;
  let position = 0;
  let writing = Promise.resolve();
  try {
    for await (const bytes of source) {
      for (let taken = 0; taken < bytes.length; ) {
        const copied = bytes.copy(block, filled, taken);
        taken += copied;
        if ((filled += copied) < BLOCK_BYTES) continue;
        await writing;
        // Its failure is thrown where it is next awaited.
        (writing = writeBlock(block, position)).catch(() => {});
        [block, spare, filled, position] = [spare ?? alignedBlock(), block, 0, position + BLOCK_BYTES];
      }
    }
    await writing;
    await writeAt(file, block.subarray(0, filled), position);
  } finally {
    await Promise.allSettled([writing]);
    await Promise.all([file.close(), direct?.then((each) => each?.close())]);
  }
}
