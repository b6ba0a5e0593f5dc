import type { Availability } from '../../actors/host/machine.js';
import { messageOf } from '../../protocol/errors.js';
import { findProgram } from '../host/find-program.js';
import { underAppArmor } from './apparmor.js';
import { bubblewrap } from './bubblewrap.js';
import type { Jailer } from './jailer.js';
import { namespaceFix } from './namespace-fix.js';
import { nsjail } from './nsjail.js';
import { seatbelt } from './seatbelt.js';

export const JAILER_CHOICES = ['auto', 'nsjail', 'bubblewrap', 'seatbelt', 'none'] as const;
export type JailerChoice = (typeof JAILER_CHOICES)[number];

export type Unavailable = Extract<Availability, { available: false }>;
export type JailerStatus = Unavailable | { available: true; jailer: Jailer };

const SEATBELT_FIX = 'Start the server outside any other sandbox, since macOS does not nest them.';

/** Finds the jailer, which its backend then has to try. A host without one never steps down to none by itself. */
export function chooseJailer(choice: JailerChoice, platform = process.platform): JailerStatus {
  if (choice === 'none') return { available: true, jailer: { name: 'none', command: ({ argv }) => argv } };
  const isMac = platform === 'darwin';
  if (choice !== 'auto' && isMac !== (choice === 'seatbelt')) {
    const detail = `${choice} needs ${isMac ? 'Linux' : 'macOS'}.`;
    return { available: false, detail, fix: 'Remove [rigs] jailer from settings.toml.' };
  }
  if (isMac) return { available: true, jailer: seatbelt() };

  const nsjailPath = choice === 'bubblewrap' ? undefined : findProgram('nsjail');
  const bwrapPath = choice === 'nsjail' ? undefined : findProgram('bwrap');
  const jailer = nsjailPath ? nsjail(nsjailPath) : bwrapPath ? bubblewrap(bwrapPath) : undefined;
  if (jailer) return { available: true, jailer: underAppArmor(jailer) };
  const fix = choice === 'nsjail' ? 'Install it, or set [rigs] jailer = "bubblewrap".' : 'Run `rigyard setup`.';
  return { available: false, detail: `${choice === 'nsjail' ? choice : 'bubblewrap'} is not installed.`, fix };
}

/** For a jailer that failed its trial with that error. */
export function cannotJail({ name }: Jailer, error: unknown): Unavailable {
  const detail = `${name} cannot make a jail: ${messageOf(error)}`;
  // A shell gives this status for a program that it cannot find, which no right would mend.
  if (detail.includes(' failed (127)'))
    return { available: false, detail, fix: "Put that program on the server's PATH." };
  return { available: false, detail, fix: name === 'seatbelt' ? SEATBELT_FIX : namespaceFix() };
}
