// The keeper of one device: holds its claim, runs its process if it has one, and gives it up at its deadline in case no
// server does. It prints one line, "kept" or "taken". SIGTERM to its process group ends it, and releases nothing else.
// Usage: keeper-program.js FOLDER DEADLINE_IN_EPOCH_MS LOCK_FILE PLAN_AS_JSON
import { spawn, spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { KeeperCommands } from '../../plugin/device.js';
import { LIMITS } from '../../protocol/limits.js';
import { waitForLock } from '../host/file-lock.js';
import { systemClock } from '../host/system-clock.js';

const LOCK_TRIES = 3;
const COMMAND_MS = 120_000;
const KILL_AFTER_MS = 20_000;

const [folder = '', deadline = '', lockFile = '', plan = ''] = process.argv.slice(2);
const { run = [], atDeadline }: Pick<KeeperCommands, 'run' | 'atDeadline'> = JSON.parse(plan);
// Its server may have died.
process.stdout.on('error', () => {});
writeFileSync(join(folder, 'pid'), String(process.pid));

let tries = 0;
const lock = await waitForLock(lockFile, () => {
  if (++tries < LOCK_TRIES) return;
  console.log('taken');
  process.exit();
});

let tail = '';
const leave = (): never => {
  writeFileSync(join(folder, 'console'), tail);
  lock[Symbol.dispose]();
  // Whatever the device's process left behind goes too.
  process.kill(0, 'SIGKILL');
  process.exit();
};

const [program, ...args] = run;
const child = program === undefined ? undefined : spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'] });
const hear = (text: string): void => void (tail = (tail + text).slice(-LIMITS.consoleTailBytes));
for (const output of [child?.stdout, child?.stderr]) output?.setEncoding('utf8').on('data', hear);
child?.on('error', ({ message }) => hear(message)).on('close', leave);
// A helper of its own may hold the pipes open.
child?.on('exit', () => setTimeout(leave, 1000));
process.on('SIGTERM', () => child ?? leave());
console.log('kept');

setInterval(() => {}, 1 << 30);
systemClock.at(Number(deadline), () => {
  for (const [each = '', ...rest] of atDeadline) spawnSync(each, rest, { stdio: 'ignore', timeout: COMMAND_MS });
  process.kill(0, 'SIGTERM');
  setTimeout(leave, KILL_AFTER_MS);
});
