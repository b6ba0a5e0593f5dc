import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { BootFailure } from '../../actors/host/machine.js';
import { unlessAbsent } from '../host/files.js';

const FILE = 'verdict.json';
const FIRST_RETRY_MS = 10 * 60_000;
const LAST_RETRY_MS = 7 * 86_400_000;
const RETRY_GROWTH = 4;
const MAX_CAUSE_CHARS = 300;

/** What QEMU or libvirt says if the accelerator cannot run or restore a guest, however idle the host is. */
const CERTAIN = /^.*(KVM internal error|KVM: entry failed|does not support virt type|assertion.* failed).*$/im;
/** QEMU's own last words, unless it was told to end. */
export const QEMU_ERROR = /^qemu[\w-]*: (?!terminating|warning).*/m;

const verdict = z.object({
  at: z.number(),
  /** How many trials in a row have failed. 0 if the accelerator works. */
  failures: z.number(),
  cause: z.string(),
  /** Whether the cause is known to be more than a busy host. */
  certain: z.boolean(),
  output: z.string(),
});
export type Verdict = z.infer<typeof verdict>;

export function verdictOf(failure: BootFailure | undefined, earlier: Verdict | undefined, at: number): Verdict {
  if (!failure) return { at, failures: 0, cause: '', certain: true, output: '' };
  const output = `${failure.message}\n${failure.consoleTail}`;
  const certain = CERTAIN.exec(output)?.[0];
  const cause = (certain ?? QEMU_ERROR.exec(output)?.[0] ?? failure.message).replaceAll(/\p{C}/gu, ' ').trim();
  return {
    at,
    failures: (earlier?.failures ?? 0) + 1,
    cause: cause.slice(0, MAX_CAUSE_CHARS),
    certain: certain !== undefined,
    output,
  };
}

/** A failure that load may have caused is tried again, less often each time. */
export function stillHolds({ at, failures, certain }: Verdict, now: number): boolean {
  return certain || Math.abs(now - at) < Math.min(FIRST_RETRY_MS * RETRY_GROWTH ** (failures - 1), LAST_RETRY_MS);
}

export async function readVerdict(folder: string): Promise<Verdict | undefined> {
  const text = await readFile(join(folder, FILE), 'utf8').catch(unlessAbsent);
  return text === undefined ? undefined : verdict.parse(JSON.parse(text));
}

export function writeVerdict(folder: string, value: Verdict): Promise<void> {
  return writeFile(join(folder, FILE), JSON.stringify(value));
}
