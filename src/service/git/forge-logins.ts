import type { z } from 'zod';
import type { CredentialVault } from '../../actors/workspace/credential-vault.js';
import type { LoginInfo } from '../../protocol/credentials.js';
import type { Principal } from '../../protocol/principal.js';
import type { loginRequest } from '../../protocol/requests.js';
import { requireRight } from '../../protocol/rights.js';

/** GitHub and GitLab take any user name beside a token. */
const USUAL_USERNAME = 'x-access-token';

/** Each person's logins to forges. No call returns a token. */
export class ForgeLogins {
  constructor(
    private readonly vault: CredentialVault,
    /** Applies a change to masks and to open connections. */
    private readonly apply: () => Promise<unknown>,
  ) {}

  async list(caller: Principal): Promise<LoginInfo[]> {
    if (caller.kind !== 'person') return [];
    return (await this.vault.workspaces.get(caller.workspace)).logins.filter(({ person }) => person === caller.name);
  }

  logIn(caller: Principal, forge: string, { token, username }: z.output<typeof loginRequest>): Promise<LoginInfo> {
    requireRight(caller, 'log_in_to_forges');
    return this.vault.logIn(caller, forge, username ?? USUAL_USERNAME, token).finally(this.apply);
  }

  logOut(caller: Principal, forge: string): Promise<LoginInfo> {
    requireRight(caller, 'log_in_to_forges');
    return this.vault.logOut(caller, forge).finally(this.apply);
  }
}
