import type { FileHandle } from 'node:fs/promises';

/** Fills the buffer from that position, or fails. */
export async function readRange(file: FileHandle, into: Buffer, position: number): Promise<Buffer> {
  for (let done = 0; done < into.length; ) {
    const { bytesRead } = await file.read(into, done, into.length - done, position + done);
    if (bytesRead === 0) throw new Error('A file is shorter than it should be.');
    done += bytesRead;
  }
  return into;
}

export async function writeRange(file: FileHandle, bytes: Buffer, position: number): Promise<void> {
  for (let done = 0; done < bytes.length; )
    done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
}
