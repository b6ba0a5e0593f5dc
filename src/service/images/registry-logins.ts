import type { ImageStore, Login } from '../../actors/images/image-store.js';
import type { Vault } from '../../actors/host/machine.js';
import type { Workspaces } from '../../actors/workspace/workspaces.js';
import { RigyardError } from '../../protocol/errors.js';
import type { RegistryLogin } from '../../protocol/images.js';
import type { Principal } from '../../protocol/principal.js';
import { requireRight } from '../../protocol/rights.js';

const keyOf = (workspace: string, registry: string): string => `registry:${JSON.stringify([workspace, registry])}`;

/** Each workspace's logins for private registries. No call gives a password back. */
export class RegistryLogins {
  private readonly vault: Vault;
  private readonly imageStore: ImageStore;
  private readonly workspaces: Workspaces;

  constructor({ vault, imageStore }: { vault: Vault; imageStore: ImageStore }, workspaces: Workspaces) {
    this.vault = vault;
    this.imageStore = imageStore;
    this.workspaces = workspaces;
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
    await this.workspaces.change(caller, workspace, () => ({ type: 'RegistryLoggedIn', data }));
    return data;
  }

  async logOut(caller: Principal, workspace: string, registry: string): Promise<RegistryLogin> {
    requireRight(caller, 'set_images', workspace);
    const login = (await this.workspaces.get(workspace)).registries.find((each) => each.registry === registry);
    if (!login) throw new RigyardError('not_found', `This workspace is not logged in to ${registry}.`);
    await this.vault.remove(keyOf(workspace, registry));
    await this.workspaces.change(caller, workspace, () => ({ type: 'RegistryLoggedOut', data: { registry } }));
    return login;
  }
}
