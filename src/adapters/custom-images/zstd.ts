import { createReadStream } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { programOutput } from '../../plugin/programs.js';
import { findProgram } from '../host/find-program.js';

/** The library unpacks at once all that it is given, and four bytes can stand for 128 KB. */
const SLICE_BYTES = 2048;

/** The unpacked bytes of a file. The host's program is much faster than the library, so it is used if it is there. */
export async function* unzstd(file: string): AsyncGenerator<Uint8Array> {
  const program = findProgram('zstd');
  if (program) return yield* programOutput(program, ['-dc', '--', file]);
  const { Decompress } = await import('fzstd');
  const unpacked: Uint8Array[] = [];
  const decoder = new Decompress((bytes) => unpacked.push(bytes));
  for await (const part of createReadStream(file) as AsyncIterable<Buffer>) {
    for (let at = 0; at < part.length; at += SLICE_BYTES) {
      decoder.push(part.subarray(at, at + SLICE_BYTES));
      if (unpacked.length > 0) await nextTurn();
      yield* unpacked.splice(0);
    }
  }
  decoder.push(new Uint8Array(), true);
  yield* unpacked;
}
