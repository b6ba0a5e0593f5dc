// What the page offers. The server decides.
import type { RigInfo } from '../../src/client/index.js';
import { isHostShell } from '../../src/protocol/rig.js';
import type { Session } from './session.js';

export function mayReplay({ me, isAdmin }: Session, { opened_by }: Pick<RigInfo, 'opened_by'>): boolean {
  return isAdmin || me.name === (opened_by.person ?? opened_by.name);
}

/** Why this person may not give input just now. */
export function whyLocked({ me, mayChange }: Session, { controller }: RigInfo): string | undefined {
  if (!mayChange) return 'You are a viewer, and can only watch.';
  return controller && controller.name !== me.name
    ? `${controller.name} has control, so you can only watch.`
    : undefined;
}

export function mayUse({ me }: Session, rig: RigInfo): boolean {
  return !isHostShell(rig) || me.role === 'owner' || me.name === rig.opened_by.name;
}
