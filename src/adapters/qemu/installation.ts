import { readFileSync, realpathSync } from 'node:fs';
import { runProgram } from '../../plugin/programs.js';
import { findProgram, programPath } from '../host/find-program.js';
import { cannotJail, chooseJailer, type JailerChoice, type Unavailable } from '../jailers/choose-jailer.js';
import type { Jailer } from '../jailers/jailer.js';
import { readsTemplatesInPlace } from './command-line.js';
import { confinedQemu } from './confinement.js';
import { offeredAccelerator } from './host-accelerator.js';
import type { Qemu } from './host-qemu.js';

export const QEMU_PROGRAM = process.arch === 'arm64' ? 'qemu-system-aarch64' : 'qemu-system-x86_64';
const WITHOUT_JAIL = 'To run QEMU without a jail, set [rigs] jailer = "none" in settings.toml.';

type Run = (program: string, args: string[]) => Promise<string>;

/** Linux derives its "bogomips" from the counter's rate. Unlike the clock speed, it holds still. */
function tscKhz(): number | undefined {
  const bogomips =
    process.platform === 'linux' && /^bogomips\s*:\s*([\d.]+)/m.exec(readFileSync('/proc/cpuinfo', 'utf8'));
  return bogomips ? Math.round(Number(bogomips[1]) / 2) * 1000 : undefined;
}

/** `run` runs QEMU with the arguments that it is given, and gives the output. */
export async function findQemu(run: Run = runProgram): Promise<Qemu | undefined> {
  const found = findProgram(QEMU_PROGRAM);
  const { arch, platform } = process;
  if (!found || !findProgram('qemu-img') || (arch !== 'x64' && arch !== 'arm64')) return undefined;
  const program = realpathSync(found);
  const [, major, minor] = /version (\d+)\.(\d+)/.exec(await run(program, ['--version'])) ?? [];
  return { program, version: [Number(major), Number(minor)], platform, arch, tscKhz: tscKhz() };
}

export type QemuTools = { available: true; qemu: Qemu; jailer: Jailer };

/** Asks for QEMU's version in the jail that a machine would have, which also tries the jailer. */
export async function findJailedQemu(choice: JailerChoice): Promise<QemuTools | Unavailable> {
  const status = chooseJailer(choice);
  if (!status.available) return status;
  const { jailer } = status;
  const inJail: Run = (program, args) => {
    const accelerator = offeredAccelerator() ?? 'tcg';
    const plan = { argv: [program, ...args], fdCount: 0 };
    const [first = '', ...rest] = confinedQemu(jailer, { program, platform: process.platform }, accelerator, plan);
    return runProgram(first, rest, { env: { PATH: programPath() } });
  };
  let qemu: Qemu | undefined;
  try {
    qemu = await findQemu(inJail);
  } catch (error) {
    // If QEMU itself is broken, that is the error.
    await findQemu();
    const { detail, fix } = cannotJail(jailer, error);
    return { available: false, detail, fix: `${fix} ${WITHOUT_JAIL}` };
  }
  if (!qemu)
    return { available: false, detail: `${QEMU_PROGRAM} or qemu-img is not installed.`, fix: 'Run `rigyard setup`.' };
  if (jailer.name !== 'seatbelt' || readsTemplatesInPlace(qemu)) return { available: true, qemu, jailer };
  return { available: false, detail: 'On macOS, QEMU must be 8.2 or later.', fix: 'Run `brew upgrade qemu`.' };
}
