// How long a machine may take. Emulation is some ten times slower, and each limit also follows the host's own speed.
import { atHostSpeed } from '../host/host-speed.js';

/** For any answer of the guest agent, the handshake's included. */
export function replyTimeoutFor(accelerator: string | null): number {
  return atHostSpeed(accelerator === 'tcg' ? 120_000 : 30_000);
}

/** For a boot from the kernel, with a template's warm-up. */
export function bootTimeoutFor(accelerator: string): number {
  return atHostSpeed(accelerator === 'tcg' ? 600_000 : 60_000);
}

/** For the bare boot that tries an accelerator. */
export function trialTimeout(): number {
  return atHostSpeed(20_000);
}
