import { type ProgramOptions, programOutput, runProgram } from '../../../plugin/index.js';

export type Git = (args: string[], options?: Pick<ProgramOptions, 'allow' | 'input'>) => Promise<string>;

/**
 * A repository may belong to another user than the server's, so nothing that its config names may run: no file monitor,
 * no hook, and no fetch of a missing object.
 */
const CONFIG = ['safe.directory=*', 'core.fsmonitor=false', 'core.hooksPath=/dev/null'].flatMap((each) => ['-c', each]);

function environment(variables: Record<string, string>): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^GIT_(?!CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$)/.test(name),
  );
  return { ...Object.fromEntries(inherited), GIT_OPTIONAL_LOCKS: '0', GIT_ALLOW_PROTOCOL: 'none', ...variables };
}

/** Runs git in a folder. */
export function gitIn(cwd: string, signal: AbortSignal, variables: Record<string, string> = {}): Git {
  const env = environment(variables);
  return async (args, options) =>
    (await runProgram('git', [...CONFIG, ...args], { ...options, cwd, env, signal })).replace(/\n$/, '');
}

/** The same, for output of any size. */
export function gitOutput(cwd: string, signal: AbortSignal, args: string[], input: string): AsyncIterable<Buffer> {
  return programOutput('git', [...CONFIG, ...args], { cwd, env: environment({}), signal, input });
}

/** The entries of output that was asked for with `-z`. */
export function entriesOf(output: string): string[] {
  return output.split('\0').filter(Boolean);
}
