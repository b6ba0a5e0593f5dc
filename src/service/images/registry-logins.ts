import type { Vault } from '../../actors/host/vault.js';
import type { ImageStore, Login } from '../../actors/images/image-store.js';
import type { Workspaces } from '../../actors/workspace/workspaces.js';
import type { RegistryLogin } from '../../protocol/images.js';
import type { Principal } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';

const keyOf = (workspace: string, registry: string): string => `registry:${JSON.stringify([workspace, registry])}`;

/** Each workspace's logins for private registries. No call gives a password back. */
export class RegistryLogins {
  private readonly vault: Vault;
  private readonly imageStore: ImageStore;

  constructor(
    { vault, imageStore }: { vault: Vault; imageStore: ImageStore },
    private readonly workspaces: Workspaces,
  ) {
    this.vault = vault;
    this.imageStore = imageStore;
  }

  /** `name` is a registry, or an image in one. */
  async find(workspace: string, name: string): Promise<Login | undefined> {
    const kept = await this.vault.get(keyOf(workspace, name.split('/')[0] ?? ''));
    return kept && JSON.parse(kept);
  }

  async logIn(caller: Principal, workspace: string, registry: string, login: Login): Promise<RegistryLogin> {
    requireRight(caller, 'set_images', workspace);
    await this.imageStore.checkLogin(registry, login);
    await this.vault.put(keyOf(workspace, registry), JSON.stringify(login));
    const data = { registry, username: login.username };
    await this.workspaces.send(caller, workspace, { type: 'LogInToRegistry', login: data });
    return data;
  }

  async logOut(caller: Principal, workspace: string, registry: string): Promise<RegistryLogin> {
    requireRight(caller, 'set_images', workspace);
    const remove = (): Promise<void> => this.vault.remove(keyOf(workspace, registry));
    const { before } = await this.workspaces.send(caller, workspace, { type: 'LogOutOfRegistry', registry }, remove);
    return before.registries.find((each) => each.registry === registry) as RegistryLogin;
  }
}
