// Loaded into a server's processes. On SIGUSR2 each collects its garbage, and writes what memory it then holds.
import { renameSync, writeFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString, writeHeapSnapshot } from 'node:v8';
import { runInNewContext } from 'node:vm';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

async function report() {
  // What a finalizer lets go of takes another round.
  for (let round = 0; round < 3; round++) await nextTurn(collect());
  const { PROBE_FOLDER: folder, RIGYARD_TEST_HEAPS: heaps } = process.env;
  const file = `${folder}/${process.pid}`;
  writeFileSync(`${file}.new`, JSON.stringify(process.memoryUsage()));
  if (heaps) writeHeapSnapshot(`${heaps}/${process.pid}-${Date.now()}.heapsnapshot`);
  renameSync(`${file}.new`, file);
}

process.on('SIGUSR2', () => void report());
