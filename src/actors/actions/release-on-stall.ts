import { Outage } from '../../events/store/store.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import { messageOf } from '../../protocol/errors.js';

const RUNS_ON =
  'The command is paused with it, and will run on: do not start it again. Its outcome will be in the log.';

/**
 * Performs a command, and lets its caller go if the machine stalls for lack of the host's disk. The caller may be the only
 * one who can make room. Ending the command would leave its work half done, so from then on nothing that the caller does
 * cancels it.
 */
export async function releaseOnStall<T>(
  callerSignal: AbortSignal | undefined,
  perform: (signal: AbortSignal, onStall: (reason: unknown) => void) => Promise<T>,
): Promise<T> {
  using caller = new AbortScope(callerSignal);
  const release = new AbortController();
  const onStall = (reason: unknown): void => release.abort(new Outage(`${messageOf(reason)} ${RUNS_ON}`));
  return await unlessAborted(perform(caller.signal, onStall), release.signal);
}
