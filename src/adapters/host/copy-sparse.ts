import { runProgram } from '../../plugin/programs.js';

/**
 * Copies a file and keeps its holes, which Node's own copy fills. Where the file system can, the two share their blocks.
 * With `findsZeros`, blocks of zeros become holes too.
 */
export async function copySparse(
  from: string,
  to: string,
  { signal, findsZeros }: { signal?: AbortSignal; findsZeros?: boolean } = {},
): Promise<void> {
  const copy = (...options: string[]): Promise<unknown> => runProgram('cp', [...options, from, to], { signal });
  if (process.platform === 'linux') await copy('--reflink=auto', `--sparse=${findsZeros ? 'always' : 'auto'}`);
  // macOS clones a file only within one APFS volume.
  else await copy('-c').catch(() => copy());
}
