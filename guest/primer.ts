import { execFileSync } from 'node:child_process';
import { closeSync } from 'node:fs';
import { GUEST_BUSYBOX } from '../src/protocol/guest-services.js';
import { defaults } from './identity.js';
import { makePipe } from './syscalls.js';

/** It is left to process 1, so that its end is no work for the agent. */
const PRIMER = '(read _ <&3; bash -c true) &';

let trigger: number | undefined;

/**
 * An emulator has to translate the code that starts a command, and a template holds no translations. So it holds a
 * process that waits to run one, on another processor, while the agent is greeted.
 */
export function armPrimer(): void {
  const { read, write } = makePipe();
  execFileSync(GUEST_BUSYBOX, ['sh', '-c', PRIMER], { stdio: ['ignore', 'ignore', 'ignore', read], env: defaults.env });
  closeSync(read);
  trigger = write;
}

export function firePrimer(): void {
  if (trigger !== undefined) closeSync(trigger);
  trigger = undefined;
}
