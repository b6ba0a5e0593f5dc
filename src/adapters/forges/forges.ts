import { randomBytes } from 'node:crypto';
import type { Vault } from '../../actors/host/vault.js';
import { messageOf } from '../../protocol/errors.js';
import type { Outside } from '../gate/outside.js';
import { githubApi, githubApp } from './github-app.js';
import { gitlabProject } from './gitlab-project.js';
import { apiAt, type Minted, type Provider } from './provider.js';

const PREFIX = 'minted:';

/** One table under `[forges]` in `settings.toml`. */
export type ForgeSettings = { api?: string; workspaces: string[]; repositories: string[] } & (
  | { kind: 'github'; app_id: string; private_key_file: string }
  | { kind: 'gitlab'; token_file: string }
);

function isAmong(patterns: readonly string[], path: string): boolean {
  const folded = path.toLowerCase();
  return patterns.some((each) => (each.endsWith('*') ? folded.startsWith(each.slice(0, -1)) : folded === each));
}

/** The owner's providers. Each token that they make is kept in the vault until it is revoked, so that a crash loses none. */
export class Forges {
  private readonly providers = new Map<string, Provider>();

  constructor(
    private readonly settings: Readonly<Record<string, ForgeSettings>>,
    outside: () => Promise<Outside>,
    private readonly vault: Vault,
    private readonly warn: (message: string) => void,
  ) {
    for (const [forge, each] of Object.entries(settings)) {
      const provider =
        each.kind === 'github'
          ? githubApp(apiAt(each.api ?? githubApi(forge), outside), each.app_id, each.private_key_file)
          : gitlabProject(apiAt(each.api ?? `https://${forge}/api/v4`, outside), each.token_file);
      this.providers.set(forge, provider);
    }
  }

  get names(): string[] {
    return [...this.providers.keys()];
  }

  providerFor(forge: string, workspace: string, path: string): Provider | undefined {
    const provider = this.providers.get(forge);
    const { workspaces = [], repositories = [] } = (provider && this.settings[forge]) ?? {};
    return workspaces.includes(workspace) && isAmong(repositories, path) ? provider : undefined;
  }

  keep(rig: string, forge: string, minted: Minted): Promise<void> {
    return this.vault.put(`${PREFIX}${rig}:${randomBytes(8).toString('hex')}`, JSON.stringify({ forge, minted }));
  }

  /** Revokes the tokens of the rigs that `over` picks. One that a forge did not take back is tried again next time. */
  async revoke(over: (rig: string) => boolean | Promise<boolean>): Promise<void> {
    const names = await this.vault.names(PREFIX);
    await Promise.all(names.map(async (name) => (await over(name.split(':')[1] ?? '')) && this.revokeOne(name)));
  }

  private async revokeOne(name: string): Promise<void> {
    const { forge, minted }: { forge: string; minted?: Minted } = JSON.parse((await this.vault.get(name)) ?? '{}');
    try {
      if (minted && minted.expiresAt > Date.now()) await this.providers.get(forge)?.revoke(minted);
    } catch (error) {
      return this.warn(`A token for ${forge} was not revoked, and will be tried again: ${messageOf(error)}`);
    }
    await this.vault.remove(name);
  }
}
