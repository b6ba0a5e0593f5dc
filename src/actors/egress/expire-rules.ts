import type { Clock } from '../host/clock.js';
import type { Mailbox } from '../rig/mailbox.js';
import { isLive } from '../rig/rig.js';

/** Takes each of a rig's own rules out of its state when it expires. The gate goes by the time, and does not wait for this. */
export function expireRules(mailbox: Mailbox, clock: Clock, ending: AbortSignal): void {
  let timer: { at: number; cancel(): void } | undefined;
  const expire = (): void => {
    timer = undefined;
    // After a failure, the rig's next change tries again.
    mailbox.send({ type: 'ExpireRigRules' }).then(schedule, () => {});
  };
  const schedule = (): void => {
    const { state, allow_until = {} } = mailbox.rig;
    const ends = ending.aborted || !isLive(state) ? [] : Object.values(allow_until);
    const at = Math.min(...ends.map((end) => Date.parse(end)));
    if (at === timer?.at) return;
    timer?.cancel();
    timer = Number.isFinite(at) ? { at, cancel: clock.at(at, expire) } : undefined;
  };
  mailbox.onChange(schedule);
  ending.addEventListener('abort', schedule);
  schedule();
}
