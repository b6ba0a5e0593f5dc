import type { Access } from '../../actors/access/access.js';
import { record, refuse } from '../../actors/rig/decision.js';
import type { LiveRig } from '../../actors/rig/live-rig.js';
import type { Networks, RigNetwork } from '../../actors/egress/network.js';
import { canSee, refusalOf } from '../../actors/access/permissions.js';
import { type Reach, type Reacher, reachOf } from '../../actors/egress/reach.js';
import { rulesOf, type Workspaces } from '../../actors/workspace/workspaces.js';
import type { AskedRules } from '../../events/egress.js';
import type { Scope } from '../../events/store/store.js';
import { allRules, type EgressInfo } from '../../protocol/egress.js';
import { RigyardError } from '../../protocol/errors.js';
import { authorOf, type Principal } from '../../protocol/principal.js';
import { requireRight, rightRefusal } from '../../protocol/rights.js';

export function networkOf(live: LiveRig): RigNetwork {
  if (live.network) return live.network;
  throw new RigyardError('invalid', "This rig is not enclosed: its network is the host's own, with no gate or ports.");
}

interface Sources {
  networks: Networks;
  workspaces: Workspaces;
  access: Access;
  lives: () => LiveRig[];
}

/** The egress rules of rigs, conversations and workspaces. A change has cut its connections by the time it resolves. */
export class Egress {
  private readonly sources: Sources;

  constructor(sources: Sources) {
    this.sources = sources;
  }

  async reachOf(rig: Reacher): Promise<Reach> {
    const { networks, workspaces, access } = this.sources;
    const [workspace, tokens] = await Promise.all([workspaces.get(rig.workspace), access.live()]);
    return reachOf(rig, { settings: networks.rules(), workspace, tokens });
  }

  /** Those of the rules that would give the rig more than it has. */
  async beyond(rig: Reacher, wanted: readonly string[]): Promise<string[]> {
    if (wanted.length === 0) return [];
    const rules = allRules((await this.reachOf(rig)).egress);
    const covered = await Promise.all(wanted.map((rule) => this.sources.networks.covers(rules, rule)));
    return [...new Set(wanted.filter((_, index) => !covered[index]))];
  }

  async ofRig(live: LiveRig): Promise<EgressInfo> {
    networkOf(live);
    return (await this.reachOf(live.rig)).egress;
  }

  async setForRig(caller: Principal, live: LiveRig, allow: string[]): Promise<EgressInfo> {
    const network = networkOf(live);
    await live.mailbox.amend((rig) => {
      const refusal = rightRefusal(caller, 'set_rules') ?? refusalOf(rig, caller, true);
      return refusal ? refuse(refusal) : record(authorOf(caller), { type: 'EgressRulesSet', data: { allow } });
    });
    await network.review();
    return this.ofRig(live);
  }

  /** The rules of a workspace, or of one conversation in it. */
  async shared(caller: Principal, scope: Scope): Promise<string[]> {
    if (!canSee(caller, { ...scope, conversation: scope.conversation ?? caller.conversation })) {
      throw new RigyardError('forbidden', 'This token cannot see that workspace or conversation.');
    }
    return rulesOf(await this.sources.workspaces.get(scope.workspace), scope.conversation);
  }

  async changeShared(
    caller: Principal,
    scope: Scope,
    change: (rules: string[]) => string[],
    asked?: AskedRules,
  ): Promise<string[]> {
    requireRight(caller, 'set_rules');
    if (scope.conversation === null) requireRight(caller, 'set_workspace_rules', scope.workspace);
    if (!canSee(caller, scope))
      throw new RigyardError('forbidden', 'This token cannot see that workspace or conversation.');
    const allow = await this.sources.workspaces.changeRules(caller, scope, change, asked);
    await this.review();
    return allow;
  }

  /** Cuts, in every rig, the connections that are no longer allowed. */
  async review(): Promise<void> {
    await Promise.all(this.sources.lives().map(async ({ network }) => network?.review()));
  }
}
