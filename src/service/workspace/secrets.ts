import type { z } from 'zod';
import { requireMayChange, requireWorkspace } from '../../actors/access/permissions.js';
import type { Rig } from '../../actors/rig/rig.js';
import type { CredentialVault } from '../../actors/workspace/credential-vault.js';
import { secretInfoOf, secretsOf } from '../../actors/workspace/rig-secrets.js';
import type { SecretInfo } from '../../protocol/credentials.js';
import { forbidden, invalid } from '../../protocol/errors.js';
import { personOf, type Principal } from '../../protocol/principal.js';
import type { secretRequest } from '../../protocol/requests.js';
import { requireRight } from '../../protocol/rights.js';

type Request = z.output<typeof secretRequest>;

/** A key decides whose account a rig's requests go to, so no one can give one to someone else's rig. */
function requireMayBind(caller: Principal, rig: Rig): void {
  requireRight(caller, 'set_rig_secrets');
  if (personOf(rig.openedBy) !== caller.name)
    throw forbidden(`Only ${personOf(rig.openedBy)} can change the secrets of this rig.`);
  requireMayChange(rig, caller);
  if (rig.spec.enclosure === 'none') throw invalid('This rig is not enclosed, so it has no gate to add a secret.');
}

/** The secrets of a workspace, and those that are bound to one rig. No call returns a value. */
export class Secrets {
  constructor(
    private readonly vault: CredentialVault,
    /** Applies a change to masks and to open connections. */
    private readonly apply: () => Promise<unknown>,
  ) {}

  async list(caller: Principal, workspace: string): Promise<SecretInfo[]> {
    requireWorkspace(caller, workspace);
    const { secrets } = await this.vault.workspaces.get(workspace);
    return secrets.filter(({ rig }) => rig === undefined).map(secretInfoOf);
  }

  set(caller: Principal, workspace: string, name: string, { hosts, value }: Request): Promise<SecretInfo> {
    requireRight(caller, 'set_secrets', workspace);
    return this.vault.setSecret(caller, workspace, { name }, hosts, value).finally(this.apply);
  }

  remove(caller: Principal, workspace: string, name: string): Promise<SecretInfo> {
    requireRight(caller, 'set_secrets', workspace);
    return this.vault.removeSecret(caller, workspace, { name }).finally(this.apply);
  }

  async listForRig(rig: Rig): Promise<SecretInfo[]> {
    return secretsOf(rig, (await this.vault.workspaces.get(rig.workspace)).secrets);
  }

  setForRig(caller: Principal, rig: Rig, name: string, { hosts, value }: Request): Promise<SecretInfo> {
    requireMayBind(caller, rig);
    return this.vault.setSecret(caller, rig.workspace, { name, rig: rig.id }, hosts, value).finally(this.apply);
  }

  removeFromRig(caller: Principal, rig: Rig, name: string): Promise<SecretInfo> {
    requireMayBind(caller, rig);
    return this.vault.removeSecret(caller, rig.workspace, { name, rig: rig.id }).finally(this.apply);
  }
}
