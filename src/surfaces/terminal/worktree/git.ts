import { type ProgramOptions, runProgram } from '../../../plugin/programs.js';

export type Git = (args: string[], options?: Pick<ProgramOptions, 'allow'> & { input?: string }) => Promise<string>;

/**
 * Runs git in a folder. A repository may belong to another user than the server's, so nothing that its config names may
 * run: no file monitor, no hook, and no fetch of a missing object.
 */
export function gitIn(cwd: string, signal: AbortSignal, variables: Record<string, string> = {}): Git {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^GIT_(?!CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$)/.test(name),
  );
  const env = { ...Object.fromEntries(inherited), GIT_OPTIONAL_LOCKS: '0', GIT_ALLOW_PROTOCOL: 'none', ...variables };
  const config = ['safe.directory=*', 'core.fsmonitor=false', 'core.hooksPath=/dev/null'].flatMap((each) => [
    '-c',
    each,
  ]);
  return async (args, options) =>
    (await runProgram('git', [...config, ...args], { ...options, cwd, env, signal })).replace(/\n$/, '');
}

/** The entries of output that was asked for with `-z`. */
export function entriesOf(output: string): string[] {
  return output.split('\0').filter(Boolean);
}
