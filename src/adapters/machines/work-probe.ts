import type { Guest } from '../../plugin/guest.js';
import { activity, type ActivitySign } from '../../protocol/activity.js';

/** The share of one processor that counts as work. Under emulation, what waits on timers takes many times more. */
const BUSY_SHARE = { native: 0.05, emulated: 0.25 };
/** A shorter span is judged as if it were this long, so that one burst of a garbage collector is no work. */
const SHORTEST_SPAN_MS = 3000;

interface Probed {
  guest: Guest;
  emulated: boolean;
  /** All the processor time that the host has given the machine. */
  hostCpuMs: () => Promise<number>;
}

/** Gives a function that tells what work a machine has done since it was last called. */
export function workProbe({
  guest,
  emulated,
  hostCpuMs,
}: Probed): (signal: AbortSignal) => Promise<ActivitySign | null> {
  const share = emulated ? BUSY_SHARE.emulated : BUSY_SHARE.native;
  const isBusy = (cpuMs: number, overMs: number): boolean => cpuMs >= share * Math.max(overMs, SHORTEST_SPAN_MS);
  let onHost: { at: number; cpuMs: number } | undefined;

  return async (signal) => {
    // A guest may be too busy to answer, or have the agent of an earlier release. The host can tell of its processor.
    const said = await guest.call('activity', {}, activity, { signal }).catch(() => undefined);
    const before = onHost;
    onHost = undefined;
    if (said?.output_bytes) return 'output';
    if (said?.wrote_files) return 'files';
    if (said && said.cpu_ms !== null)
      return said.kept_running || isBusy(said.cpu_ms, said.over_ms) ? 'processor' : null;
    onHost = { at: performance.now(), cpuMs: await hostCpuMs() };
    if (before) return isBusy(onHost.cpuMs - before.cpuMs, onHost.at - before.at) ? 'processor' : null;
    // Until there are two readings, silence is given the benefit of the doubt.
    return signal.aborted ? 'processor' : null;
  };
}
