import { runProgram } from '../../plugin/programs.js';

/** The bytes that a folder takes. What cannot be read, or goes meanwhile, counts as nothing. */
export async function diskUsage(path: string): Promise<number> {
  const kilobytes = await runProgram('du', ['-sk', path], { allow: [1] });
  return 1024 * (Number.parseInt(kilobytes, 10) || 0);
}
