import which from 'which';
import { z } from 'zod';
import { runTool, type ToolOptions, type ToolOutcome, toolError, wordsOf } from '../shared/phone/host-tool.js';

const deviceType = z.object({ name: z.string(), identifier: z.string(), productFamily: z.string().optional() });
const runtime = z.object({
  name: z.string(),
  identifier: z.string(),
  version: z.string(),
  isAvailable: z.boolean(),
  supportedDeviceTypes: z.array(deviceType).default([]),
});
export type Runtime = z.infer<typeof runtime>;

const simulator = z.object({ name: z.string(), udid: z.string(), state: z.string() });
export type Simulator = z.infer<typeof simulator>;

export const findXcrun = (): string | undefined => which.sync('xcrun', { nothrow: true }) ?? undefined;

export function trySimctl(args: string[], options?: ToolOptions): Promise<ToolOutcome> {
  return runTool('xcrun', ['simctl', ...args], options);
}

/** `what` is the sentence for a failure. */
export async function simctl(what: string, args: string[], options: ToolOptions = {}): Promise<Buffer> {
  const outcome = await trySimctl(args, options);
  if (outcome.status !== 0) throw toolError(what, outcome, options.timeoutMs);
  return outcome.stdout;
}

/** Resolves once the simulator can take an app, which is well after its state says "Booted". */
export async function boot(udid: string, options: ToolOptions): Promise<void> {
  let outcome = await trySimctl(['bootstatus', udid, '-b'], options);
  // Now and then it refuses with error 405, as the boot has begun already. It has then not waited for the end of that.
  if (outcome.status !== 0 && /current state: Boot(ed|ing)/.test(wordsOf(outcome)))
    outcome = await trySimctl(['bootstatus', udid], options);
  if (outcome.status !== 0) throw toolError('The simulator did not boot.', outcome, options.timeoutMs);
}

async function listed(kind: string): Promise<unknown> {
  return JSON.parse(String(await simctl(`simctl cannot list its ${kind}.`, ['list', kind, '-j'])))[kind];
}

/** Those of iOS that can be used, newest first. */
export async function runtimes(): Promise<Runtime[]> {
  return z
    .array(runtime)
    .parse(await listed('runtimes'))
    .filter(({ identifier, isAvailable }) => isAvailable && identifier.includes('.iOS-'))
    .sort((a, b) => b.version.localeCompare(a.version, 'en', { numeric: true }));
}

export async function simulators(): Promise<Simulator[]> {
  return Object.values(z.record(z.string(), z.array(simulator)).parse(await listed('devices'))).flat();
}
