import type { Access } from '../../actors/access/access.js';
import { requireScope } from '../../actors/access/permissions.js';
import { rulesOf } from '../../actors/egress/evolve.js';
import type { Networks, RigNetwork } from '../../actors/egress/network.js';
import { type Reach, type ReachingRig, reachOf } from '../../actors/egress/reach.js';
import { expiringIn, inForce, type RulesChange } from '../../actors/egress/rule-set.js';
import type { Clock } from '../../actors/host/clock.js';
import type { LiveRig } from '../../actors/rig/live-rig.js';
import type { LiveRigs } from '../../actors/rig/live-rigs.js';
import type { Workspace } from '../../actors/workspace/evolve.js';
import type { Workspaces } from '../../actors/workspace/workspaces.js';
import type { AskedRules } from '../../events/egress.js';
import type { Scope } from '../../events/store/store.js';
import { allRules, type EgressInfo, type SharedRules } from '../../protocol/egress.js';
import { invalid } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';

export function networkOf(live: LiveRig): RigNetwork {
  if (live.network) return live.network;
  throw invalid("This rig is not enclosed: its network is the host's own, with no gate or ports.");
}

interface Sources {
  networks: Networks;
  workspaces: Workspaces;
  access: Access;
  lives: LiveRigs;
  clock: Clock;
}

/** The egress rules of rigs, conversations and workspaces. A change has cut its connections by the time it resolves. */
export class Egress {
  constructor(private readonly sources: Sources) {}

  async reachOf(rig: ReachingRig): Promise<Reach> {
    const { networks, workspaces, access, clock } = this.sources;
    const [workspace, tokens] = await Promise.all([workspaces.get(rig.workspace), access.live()]);
    return reachOf(rig, { settings: networks.rules(), workspace, tokens, now: clock.now() });
  }

  /** Those of the rules that would give the rig more than it has. */
  async beyond(rig: ReachingRig, wanted: readonly string[]): Promise<string[]> {
    if (wanted.length === 0) return [];
    const rules = allRules((await this.reachOf(rig)).egress);
    const covered = await Promise.all(wanted.map((rule) => this.sources.networks.covers(rules, rule)));
    return [...new Set(wanted.filter((_, index) => !covered[index]))];
  }

  async ofRig(live: LiveRig): Promise<EgressInfo> {
    networkOf(live);
    return (await this.reachOf(live.rig)).egress;
  }

  async changeForRig(caller: Principal, live: LiveRig, change: RulesChange): Promise<EgressInfo> {
    const network = networkOf(live);
    await live.mailbox.send({ type: 'SetRigRules', caller, ...change });
    await network.review();
    return this.ofRig(live);
  }

  /** The rules of a workspace, or of one conversation in it. */
  async shared(caller: Principal, scope: Scope): Promise<SharedRules> {
    requireScope(caller, { ...scope, conversation: scope.conversation ?? caller.conversation });
    return this.sharedIn(await this.sources.workspaces.get(scope.workspace), scope.conversation);
  }

  async changeShared(caller: Principal, scope: Scope, change: RulesChange, asked?: AskedRules): Promise<SharedRules> {
    requireRight(caller, 'set_rules');
    if (scope.conversation === null) requireRight(caller, 'set_workspace_rules', scope.workspace);
    requireScope(caller, scope);
    const { conversation } = scope;
    const { after } = await this.sources.workspaces.send(caller, scope, {
      type: 'SetSharedRules',
      conversation,
      asked,
      ...change,
    });
    await this.review();
    return this.sharedIn(after, conversation);
  }

  /** Cuts, in every rig, the connections that are no longer allowed. */
  async review(): Promise<void> {
    await Promise.all(this.sources.lives.all().map(async ({ network }) => network?.review()));
  }

  private sharedIn(workspace: Workspace, conversation: string | null): SharedRules {
    const rules = inForce(rulesOf(workspace, conversation), this.sources.clock.now());
    const expiring = expiringIn(rules, conversation === null ? 'workspace' : 'conversation');
    return { allow: rules.allow, ...(expiring.length > 0 && { expiring }) };
  }
}
