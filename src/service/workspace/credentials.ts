import type { z } from 'zod';
import { requireWorkspace } from '../../actors/access/permissions.js';
import type { CredentialVault } from '../../actors/workspace/credential-vault.js';
import type { Masks } from '../../actors/workspace/masks.js';
import type { LoginInfo, SecretInfo } from '../../protocol/credentials.js';
import type { Principal } from '../../protocol/principal.js';
import type { loginRequest, secretRequest } from '../../protocol/requests.js';
import { requireRight } from '../../protocol/rights.js';
import type { Egress } from '../egress/egress.js';

/** GitHub and GitLab take any user name beside a token. */
const USUAL_USERNAME = 'x-access-token';

/** A workspace's secrets, and each person's forge logins. No call gives a value back. */
export class Credentials {
  private readonly vault: CredentialVault;
  private readonly egress: Egress;
  private readonly masks: Masks;

  constructor(vault: CredentialVault, egress: Egress, masks: Masks) {
    this.masks = masks;
    this.vault = vault;
    this.egress = egress;
  }

  async secrets(caller: Principal, workspace: string): Promise<SecretInfo[]> {
    requireWorkspace(caller, workspace);
    return (await this.vault.workspaces.get(workspace)).secrets;
  }

  setSecret(
    caller: Principal,
    workspace: string,
    name: string,
    { hosts, value }: z.output<typeof secretRequest>,
  ): Promise<SecretInfo> {
    requireRight(caller, 'set_secrets', workspace);
    return this.applied(this.vault.setSecret(caller, workspace, name, hosts, value));
  }

  removeSecret(caller: Principal, workspace: string, name: string): Promise<SecretInfo> {
    requireRight(caller, 'set_secrets', workspace);
    return this.applied(this.vault.removeSecret(caller, workspace, name));
  }

  async logins(caller: Principal): Promise<LoginInfo[]> {
    if (caller.kind !== 'person') return [];
    return (await this.vault.workspaces.get(caller.workspace)).logins.filter(({ person }) => person === caller.name);
  }

  logIn(caller: Principal, forge: string, { token, username }: z.output<typeof loginRequest>): Promise<LoginInfo> {
    requireRight(caller, 'log_in_to_forges');
    return this.applied(this.vault.logIn(caller, forge, username ?? USUAL_USERNAME, token));
  }

  logOut(caller: Principal, forge: string): Promise<LoginInfo> {
    requireRight(caller, 'log_in_to_forges');
    return this.applied(this.vault.logOut(caller, forge));
  }

  private async applied<T>(change: Promise<T>): Promise<T> {
    const result = await change;
    await Promise.all([this.masks.learn(this.vault), this.egress.review()]);
    return result;
  }
}
