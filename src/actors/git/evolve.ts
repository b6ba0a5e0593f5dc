import type { RigFact, WorkspaceFact } from '../../events/facts.js';
import type { RigSpec } from '../../events/rig.js';
import { mayHaveBeen } from '../../events/store/damage.js';
import type { LoginInfo } from '../../protocol/credentials.js';
import { type Author, sameAuthor } from '../../protocol/principal.js';

export interface RigGitState {
  /** Everyone but its opener who has changed the rig, or a rig that it was copied from. A rewind removes no one. */
  changedBy: Author[];
}

type Changed = RigGitState & { openedBy: Author };

const UNKNOWN_AUTHOR: Author = { name: 'the author of a damaged event', kind: 'system' };

export function initialRigGit({ origin }: RigSpec, opener: Author): RigGitState {
  return { changedBy: origin?.hands.filter((each) => !sameAuthor(each, opener)) ?? [] };
}

/** Whether that author has neither opened the rig nor changed it before. */
export function isNewChanger({ openedBy, changedBy }: Changed, by: Author): boolean {
  return ![openedBy, ...changedBy].some((known) => sameAuthor(known, by));
}

export function evolveRigGit(rig: Changed, event: RigFact): RigGitState | undefined {
  if (event.type === 'EventDamaged' && mayHaveBeen(event, 'ActionStarted', 'InputAdmitted'))
    return { changedBy: [...rig.changedBy, UNKNOWN_AUTHOR] };
  if (event.type === 'RigRewound')
    return { changedBy: [...rig.changedBy, ...(event.data.hands ?? []).filter((by) => isNewChanger(rig, by))] };
  const mutates = event.type === 'InputAdmitted' || (event.type === 'ActionStarted' && event.data.mutates);
  return mutates && isNewChanger(rig, event.by) ? { changedBy: [...rig.changedBy, event.by] } : undefined;
}

export interface WorkspaceGitState {
  logins: LoginInfo[];
}

export const NO_FORGE_LOGINS: WorkspaceGitState = { logins: [] };

export function evolveWorkspaceGit({ logins }: WorkspaceGitState, event: WorkspaceFact): WorkspaceGitState | undefined {
  if (event.type !== 'ForgeLoggedIn' && event.type !== 'ForgeLoggedOut') return undefined;
  const others = logins.filter(({ forge, person }) => forge !== event.data.forge || person !== event.data.person);
  return { logins: event.type === 'ForgeLoggedIn' ? [...others, event.data] : others };
}
