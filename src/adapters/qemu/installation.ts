import { readFileSync, realpathSync } from 'node:fs';
import { runProgram } from '../../plugin/programs.js';
import { findProgram } from '../host/find-program.js';
import type { Qemu } from './host-qemu.js';

export const QEMU_PROGRAM = process.arch === 'arm64' ? 'qemu-system-aarch64' : 'qemu-system-x86_64';

/** Linux derives its "bogomips" from the counter's rate. Unlike the clock speed, it holds still. */
function tscKhz(): number | undefined {
  const bogomips =
    process.platform === 'linux' && /^bogomips\s*:\s*([\d.]+)/m.exec(readFileSync('/proc/cpuinfo', 'utf8'));
  return bogomips ? Math.round(Number(bogomips[1]) / 2) * 1000 : undefined;
}

export async function findQemu(): Promise<Qemu | undefined> {
  const found = findProgram(QEMU_PROGRAM);
  const { arch, platform } = process;
  if (!found || !findProgram('qemu-img') || (arch !== 'x64' && arch !== 'arm64')) return undefined;
  const [, major, minor] = /version (\d+)\.(\d+)/.exec(await runProgram(found, ['--version'])) ?? [];
  return { program: realpathSync(found), version: [Number(major), Number(minor)], platform, arch, tscKhz: tscKhz() };
}
