import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { LoginInfo, SecretInfo } from '../../protocol/credentials.js';
import { errnoOf } from '../../protocol/errors.js';
import { type Principal, SERVER } from '../../protocol/principal.js';
import type { Vault } from '../host/vault.js';
import type { Workspace } from './evolve.js';
import { isBoundTo, isSameSecret, type SecretHolder, type SecretId, secretInfoOf } from './rig-secrets.js';
import type { Workspaces } from './workspaces.js';

/** The hosts are part of the key, so that a crash between the vault and the log cannot send a new value to old hosts. */
const secretKey = (workspace: string, { name, hosts, rig }: SecretInfo): string =>
  `secret:${JSON.stringify([workspace, name, hosts, ...(rig ? [rig] : [])])}`;
const loginKey = (workspace: string, { person, forge }: Pick<LoginInfo, 'person' | 'forge'>): string =>
  `login:${JSON.stringify([workspace, person, forge])}`;

function secretIn({ secrets }: Workspace, id: SecretId): SecretInfo | undefined {
  return secrets.filter((each) => isSameSecret(each, id)).map(secretInfoOf)[0];
}

/** Keeps the values of secrets and forge logins in the vault, in step with the events that name them. */
export class CredentialVault {
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly vault: Vault,
    readonly workspaces: Workspaces,
  ) {}

  secretValue(workspace: string, secret: SecretInfo): Promise<string | undefined> {
    return this.vault.get(secretKey(workspace, secret));
  }

  loginToken(workspace: string, login: LoginInfo): Promise<string | undefined> {
    return this.vault.get(loginKey(workspace, login));
  }

  setSecret(caller: Principal, workspace: string, id: SecretId, hosts: string[], value: string): Promise<SecretInfo> {
    const secret = { ...id, hosts, placeholder: `rigyard-placeholder-${randomBytes(12).toString('hex')}` };
    const key = secretKey(workspace, secret);
    return this.inTurn(async () => {
      const put = (): Promise<void> => this.vault.put(key, value);
      const { before, after } = await this.workspaces.send(caller, workspace, { type: 'SetSecret', secret }, put);
      const old = secretIn(before, id);
      if (old && secretKey(workspace, old) !== key) await this.vault.remove(secretKey(workspace, old));
      return secretIn(after, id) as SecretInfo;
    });
  }

  removeSecret(caller: Principal, workspace: string, { name, rig }: SecretId): Promise<SecretInfo> {
    const found = (state: Workspace): SecretInfo => secretIn(state, { name, rig }) as SecretInfo;
    const remove = (before: Workspace): Promise<void> => this.vault.remove(secretKey(workspace, found(before)));
    return this.inTurn(async () => {
      const { before } = await this.workspaces.send(caller, workspace, { type: 'RemoveSecret', name, rig }, remove);
      return found(before);
    });
  }

  /** Removes the secrets of rigs that are over, once their forks are over too. */
  async removeUnused(unfinished: () => Promise<readonly SecretHolder[]>): Promise<void> {
    for (const { name, secrets } of await this.workspaces.all()) {
      for (const secret of secrets.filter(({ rig }) => rig !== undefined)) {
        if ((await unfinished()).some((rig) => isBoundTo(secret, rig))) continue;
        await this.removeSecret(SERVER, name, secret).catch((error: unknown) => {
          // Another rig's end, here or on another host, has removed it.
          if (errnoOf(error) !== 'not_found') throw error;
        });
      }
    }
  }

  async logIn(caller: Principal, forge: string, username: string, token: string): Promise<LoginInfo> {
    const login = { forge, person: caller.name, username };
    const put = (): Promise<void> => this.vault.put(loginKey(caller.workspace, login), token);
    await this.workspaces.send(caller, caller.workspace, { type: 'LogInToForge', login }, put);
    return login;
  }

  async logOut(caller: Principal, forge: string): Promise<LoginInfo> {
    const { name: person, workspace } = caller;
    const remove = (): Promise<void> => this.vault.remove(loginKey(workspace, { forge, person }));
    const { before } = await this.workspaces.send(caller, workspace, { type: 'LogOutOfForge', forge, person }, remove);
    return before.logins.find((each) => each.forge === forge && each.person === person) as LoginInfo;
  }
}
