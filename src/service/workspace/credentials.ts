import type { Masks } from '../../actors/workspace/masks.js';
import type { z } from 'zod';
import { canSee } from '../../actors/access/permissions.js';
import type { Workspaces } from '../../actors/workspace/workspaces.js';
import type { LoginInfo, SecretInfo } from '../../protocol/credentials.js';
import { RigyardError } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';
import type { loginRequest, secretRequest } from '../../protocol/requests.js';
import { requireRight } from '../../protocol/rights.js';
import type { Egress } from '../egress/egress.js';

/** GitHub and GitLab take any user name beside a token. */
const USUAL_USERNAME = 'x-access-token';

/** A workspace's secrets, and each person's forge logins. No call gives a value back. */
export class Credentials {
  private readonly workspaces: Workspaces;
  private readonly egress: Egress;
  private readonly masks: Masks;

  constructor(workspaces: Workspaces, egress: Egress, masks: Masks) {
    this.masks = masks;
    this.workspaces = workspaces;
    this.egress = egress;
  }

  async secrets(caller: Principal, workspace: string): Promise<SecretInfo[]> {
    if (canSee(caller, { workspace, conversation: caller.conversation })) {
      return (await this.workspaces.get(workspace)).secrets;
    }
    throw new RigyardError('forbidden', 'This token cannot see that workspace.');
  }

  setSecret(
    caller: Principal,
    workspace: string,
    name: string,
    { hosts, value }: z.output<typeof secretRequest>,
  ): Promise<SecretInfo> {
    requireRight(caller, 'set_secrets', workspace);
    return this.applied(this.workspaces.setSecret(caller, workspace, name, hosts, value));
  }

  removeSecret(caller: Principal, workspace: string, name: string): Promise<SecretInfo> {
    requireRight(caller, 'set_secrets', workspace);
    return this.applied(this.workspaces.removeSecret(caller, workspace, name));
  }

  async logins(caller: Principal): Promise<LoginInfo[]> {
    if (caller.kind !== 'person') return [];
    return (await this.workspaces.get(caller.workspace)).logins.filter(({ person }) => person === caller.name);
  }

  logIn(caller: Principal, forge: string, { token, username }: z.output<typeof loginRequest>): Promise<LoginInfo> {
    requireRight(caller, 'log_in_to_forges');
    return this.applied(this.workspaces.logIn(caller, forge, username ?? USUAL_USERNAME, token));
  }

  logOut(caller: Principal, forge: string): Promise<LoginInfo> {
    requireRight(caller, 'log_in_to_forges');
    return this.applied(this.workspaces.logOut(caller, forge));
  }

  private async applied<T>(change: Promise<T>): Promise<T> {
    const result = await change;
    await Promise.all([this.masks.learn(this.workspaces), this.egress.review()]);
    return result;
  }
}
