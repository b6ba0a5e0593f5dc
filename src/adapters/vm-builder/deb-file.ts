import { pipeline, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { ArchiveReader, libarchiveWasm } from 'libarchive-wasm';
import { extract, type Header } from 'tar-stream';
import xz from 'xz-decompress';

const DATA = 'data.tar.xz';

let libarchive: ReturnType<typeof libarchiveWasm> | undefined;

/** The library unpacks one stream at a time: a second waits until the first has been read. */
function unxz(bytes: ArrayBufferView): AsyncIterable<Uint8Array> {
  const packed = new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  return new xz.XzReadableStream(new Blob([packed]).stream());
}

async function dataOf(deb: Buffer): Promise<Int8Array> {
  const reader = new ArchiveReader(await (libarchive ??= libarchiveWasm()), new Int8Array(deb));
  try {
    for (const member of reader.entries()) {
      const data = member.getPathname() === DATA && member.readData();
      if (data) return data;
    }
  } finally {
    reader.free();
  }
  throw new Error(`A package has no ${DATA}.`);
}

/** The entries of a Debian package whose names are wanted. A name starts with `./`. */
export async function* entriesOf(
  deb: Buffer,
  isWanted: (name: string) => boolean,
): AsyncGenerator<{ header: Header; content: Buffer }> {
  // Its error comes out of the loop.
  for await (const entry of pipeline(Readable.from(unxz(await dataOf(deb))), extract(), () => {})) {
    if (isWanted(entry.header.name)) yield { header: entry.header, content: await buffer(entry) };
    else entry.resume();
    // Nothing here waits for a file or a socket, so the server would answer no one meanwhile.
    await nextTurn();
  }
}
