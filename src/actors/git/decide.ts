import type { RigEvent, RigEventData, WorkspaceEvent } from '../../events/streams.js';
import type { LoginInfo } from '../../protocol/credentials.js';
import { RigyardError } from '../../protocol/errors.js';
import { SYSTEM } from '../../protocol/principal.js';
import { requireLive } from '../access/permissions.js';
import { type Decision, record } from '../rig/decision.js';
import type { Rig } from '../rig/rig.js';
import type { Workspace } from '../workspace/evolve.js';

/** One ref that a push moves. */
export type PushedRef = RigEventData<'GitPushed'>;

/** Whether an agent opened the rig or runs in it, or the same holds for a rig that it was copied from. */
export function isAgentsRig({ openedBy, spec }: Pick<Rig, 'openedBy' | 'spec'>): boolean {
  return openedBy.kind === 'agent' || spec.agent !== undefined || (spec.origin?.agent_opened ?? false);
}

/** Why the rig can never push, if it cannot. */
export function pushBanOf(rig: Rig): string | undefined {
  if (!isAgentsRig(rig)) return undefined;
  return 'A rig that an agent opened or runs in, or a copy of one, can fetch, but not push. Use carry_back, and let the person push.';
}

/** A push uses the opener's access, so it takes their approval once anyone else has changed the rig. */
export const needsPushApproval = (rig: Rig): boolean => !isAgentsRig(rig) && rig.changedBy.length > 0;

export const rigGitDeciders = {
  StartPush(rig: Rig, { refs, approved }: { refs: readonly PushedRef[]; approved: boolean }): Decision {
    requireLive(rig);
    const ban = pushBanOf(rig);
    if (!ban && (approved || !needsPushApproval(rig)))
      return record(SYSTEM, ...refs.map((data): RigEvent => ({ type: 'GitPushStarted', data })));
    const reason = ban ? 'opened_by_agent' : 'not_approved';
    return {
      ...record(SYSTEM, ...refs.map((ref): RigEvent => ({ type: 'GitPushRefused', data: { ...ref, reason } }))),
      refusal: new RigyardError('forbidden', ban ?? `${rig.openedBy.name} did not approve`),
    };
  },

  /** `rejected` are the names of the refs that the forge did not accept. */
  FinishPush(rig: Rig, { refs, rejected }: { refs: readonly PushedRef[]; rejected: readonly string[] }): Decision {
    requireLive(rig);
    const rejectedNames = new Set(rejected);
    const outcomeOf = (data: PushedRef): RigEvent =>
      rejectedNames.has(data.ref)
        ? { type: 'GitPushRefused', data: { ...data, reason: 'forge' } }
        : { type: 'GitPushed', data };
    return record(SYSTEM, ...refs.map(outcomeOf));
  },
};

export const workspaceGitDeciders = {
  LogInToForge: (_: Workspace, { login }: { login: LoginInfo }): WorkspaceEvent[] => [
    { type: 'ForgeLoggedIn', data: login },
  ],

  LogOutOfForge({ logins }: Workspace, { forge, person }: { forge: string; person: string }): WorkspaceEvent[] {
    if (logins.some((each) => each.forge === forge && each.person === person))
      return [{ type: 'ForgeLoggedOut', data: { forge, person } }];
    throw new RigyardError('not_found', `You are not logged in to ${forge}.`);
  },
};
