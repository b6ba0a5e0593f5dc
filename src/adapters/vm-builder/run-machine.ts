import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { AbortScope } from '../../protocol/abort.js';
import { messageOf } from '../../protocol/errors.js';
import { endGroup, spawnGroup } from '../host/process-group.js';
import type { Jailer } from '../jailers/jailer.js';
import { confinedQemu } from '../qemu/confinement.js';
import { type BuilderMachine, builderCommand } from './builder-command.js';
import type { Mirror } from './mirror.js';

/** `lost` is a machine that booted, and ended before its command did. */
export type Outcome = 'done' | 'failed' | 'not booted' | 'lost';

export interface MachineRun {
  machine: BuilderMachine;
  jailer: Jailer;
  bootMs: number;
  /** No word may be empty, or hold a line break. */
  command: readonly string[];
  /** Without one, the guest can download nothing. */
  mirror: Mirror | undefined;
  log: (line: string) => void;
}

function jailed({ machine, jailer }: MachineRun): string[] {
  return confinedQemu(jailer, machine.qemu, machine.accelerator, {
    argv: builderCommand(machine),
    readOnly: [machine.folder, ...Object.values(machine.readOnly)],
    writable: Object.values(machine.writable),
    fdCount: 0,
  });
}

/** The host's side of `assets/builder/apt-method.sh`. */
async function sendFile(mirror: Mirror, address: string, guest: Writable, signal: AbortSignal): Promise<void> {
  try {
    const bytes = await mirror.get(address, signal);
    guest.write(`ok ${bytes.length}\n`);
    guest.write(bytes);
  } catch (error) {
    guest.write(`error ${messageOf(error).replaceAll('\n', ' ')}\n`);
  }
}

/** Boots the builder, answers it until its command has ended, and ends it. It does not outlive this process. */
export async function runMachine(run: MachineRun): Promise<Outcome> {
  const child = spawnGroup(jailed(run), ['pipe', 'pipe', 'pipe'], { cwd: '/' });
  const [toGuest, fromGuest, serial] = child.stdio as unknown as [Writable, Readable, Readable];
  const closed = once(child, 'close');
  // That QEMU has gone shows at the end of its output.
  toGuest.on('error', () => {});
  createInterface({ input: serial, crlfDelay: Number.POSITIVE_INFINITY }).on('line', run.log);

  using running = new AbortScope();
  child.once('exit', () => running.abort(new Error('The builder has ended.')));
  using booting = new AbortScope().abortAfter(run.bootMs, () => new Error('The builder did not boot.'));
  booting.signal.addEventListener('abort', () => endGroup(child));
  let outcome: Outcome = 'not booted';
  try {
    for await (const line of createInterface({ input: fromGuest })) {
      if (line === 'done' || line === 'failed') return line;
      if (line === 'booted') {
        booting[Symbol.dispose]();
        outcome = 'lost';
      }
      if (line === 'command') toGuest.write(`${run.command.join('\n')}\n\n`);
      if (line.startsWith('get ') && run.mirror) await sendFile(run.mirror, line.slice(4), toGuest, running.signal);
    }
    return outcome;
  } finally {
    endGroup(child);
    fromGuest.resume();
    await closed;
  }
}
