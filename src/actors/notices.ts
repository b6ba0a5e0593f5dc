import type { Principal } from '../protocol/principal.js';
import { whyGone } from '../protocol/rig.js';
import type { Rig } from './rig.js';

const HOW_IT_ENDED = {
  handed_back: 'has handed back control',
  lapsed: 'went away, so control was handed back',
  taken_over: 'had control, and an admin handed it back',
  rig_ended: 'no longer has control',
};

/** What an agent has not been told yet. It leads the agent's next reply. */
export function noticesFor(rig: Rig, caller: Principal): string[] {
  if (caller.kind !== 'agent') return [];
  const notices: string[] = [];
  if (!rig.greeted.includes(caller.name)) {
    const { replaces, enclosure } = rig.spec;
    if (replaces) notices.push(`${whyGone({ ...replaces, failure: null })} Its disk is gone, and this is a new rig.`);
    if (enclosure === 'shared_kernel') notices.push("This rig is a jail: it shares the host's kernel.");
    notices.push(...(rig.machine?.notes ?? []));
  }
  if (rig.control)
    notices.push(`${rig.control.holder.name} has control of this rig: you can observe, but not change anything.`);
  else if (rig.handback && !rig.handback.told.includes(caller.name)) {
    notices.push(
      `${rig.handback.holder.name} ${HOW_IT_ENDED[rig.handback.reason]}. The rig may have changed meanwhile.`,
    );
  }
  return notices;
}
