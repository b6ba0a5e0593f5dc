import pLimit from 'p-limit';
import type { NetworkTenant } from '../../actors/egress/network.js';
import type { Reach } from '../../actors/egress/reach.js';
import type { RigEventData } from '../../events/streams.js';
import type { Target } from '../../protocol/egress.js';
import { sameRepository } from '../../protocol/repository.js';
import type { Forges } from './forges.js';
import type { Minted } from './provider.js';

/** A token that would end this soon is not used for another request. */
const MARGIN_MS = 60_000;

/** A credential that the gate could add. Nothing is minted until it is fetched. */
export interface GitCredential {
  whose: NonNullable<RigEventData<'GitPushed'>['credential']>;
  fetch(write: boolean): Promise<Pick<Minted, 'username' | 'token' | 'settlesAt'>>;
  /** The forge did not accept it. */
  forget(): void;
}

export function forgeAt({ host, port }: Target): string {
  return port === 443 ? host : `${host}:${port}`;
}

/** The credentials for one rig's own repositories: its person's own token, or else one that a provider makes. */
export class RigCredentials {
  private readonly inTurn = pLimit(1);
  private readonly minted = new Map<string, Minted>();

  constructor(
    private readonly tenant: NetworkTenant,
    private readonly forges: Forges,
  ) {}

  isBoundTo(target: Target, reach: Reach): boolean {
    return reach.repositories.some(({ path }) => this.find(target, path, reach));
  }

  find(target: Target, wantedPath: string, { repositories, logins, person }: Reach): GitCredential | undefined {
    const { id: rig, workspace, spec } = this.tenant.current();
    const path = repositories.find((each) => sameRepository(each, { host: target.host, path: wantedPath }))?.path;
    if (path === undefined) return undefined;
    const forge = forgeAt(target);

    const login = logins.find((each) => each.forge === forge);
    if (login) {
      const fetch: GitCredential['fetch'] = async () => {
        const token = await this.tenant.credentials.loginToken(workspace, login);
        if (token === undefined) throw new Error(`${person} has to run \`rigyard forge login\` again`);
        return { username: login.username, token };
      };
      return { whose: { kind: 'login', person }, fetch, forget: () => {} };
    }

    const provider = this.forges.providerFor(forge, workspace, path);
    if (!provider) return undefined;
    const fetch = (write: boolean): Promise<Minted> =>
      this.inTurn(async () => {
        this.tenant.ending.throwIfAborted();
        const key = JSON.stringify([forge, path, write]);
        const kept = this.minted.get(key);
        if (kept && kept.expiresAt > Date.now() + MARGIN_MS) return kept;
        const made = await provider.mint({ path, write, rig, until: Date.parse(spec.expires_at) });
        await this.forges.keep(rig, forge, made);
        this.minted.set(key, made);
        return made;
      });
    const forget = (): void => {
      for (const write of [false, true]) this.minted.delete(JSON.stringify([forge, path, write]));
    };
    return { whose: { kind: provider.kind, person }, fetch, forget };
  }

  /** Follows any minting that is under way. */
  revokeAll(): Promise<void> {
    return this.inTurn(() => {
      this.minted.clear();
      return this.forges.revoke((rig) => rig === this.tenant.current().id);
    });
  }
}
