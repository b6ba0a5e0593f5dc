import type { z } from 'zod';
import { requireWorkspace } from '../../actors/access/permissions.js';
import type { CredentialVault } from '../../actors/workspace/credential-vault.js';
import type { SecretInfo } from '../../protocol/credentials.js';
import type { Principal } from '../../protocol/principal.js';
import type { secretRequest } from '../../protocol/requests.js';
import { requireRight } from '../../protocol/rights.js';

/** A workspace's secrets. No call returns a value. */
export class Secrets {
  constructor(
    private readonly vault: CredentialVault,
    /** Applies a change to masks and to open connections. */
    private readonly apply: () => Promise<unknown>,
  ) {}

  async list(caller: Principal, workspace: string): Promise<SecretInfo[]> {
    requireWorkspace(caller, workspace);
    return (await this.vault.workspaces.get(workspace)).secrets;
  }

  set(
    caller: Principal,
    workspace: string,
    name: string,
    { hosts, value }: z.output<typeof secretRequest>,
  ): Promise<SecretInfo> {
    requireRight(caller, 'set_secrets', workspace);
    return this.vault.setSecret(caller, workspace, name, hosts, value).finally(this.apply);
  }

  remove(caller: Principal, workspace: string, name: string): Promise<SecretInfo> {
    requireRight(caller, 'set_secrets', workspace);
    return this.vault.removeSecret(caller, workspace, name).finally(this.apply);
  }
}
