import type { Duplex } from 'node:stream';
import { createSecureContext, type SecureContext, TLSSocket } from 'node:tls';
import type { Vault } from '../../actors/host/vault.js';
import type { Credential, Profile } from './certificates.js';

const MAX_KEPT_CONTEXTS = 500;
const CONTEXT_MS = 86_400_000;

/** It is slow to load, and many servers never issue a certificate. */
const loadCertificates = (): Promise<typeof import('./certificates.js')> => import('./certificates.js');

/** A CA of this home. It is made on first use, and its key never leaves the vault and this process. */
export class Authority {
  private readonly contexts = new Map<string, { context: Promise<SecureContext>; until: number }>();
  private root: Promise<Credential> | undefined;

  constructor(
    private readonly vault: Vault,
    private readonly profile: Profile,
  ) {}

  async certificate(): Promise<string> {
    return (await this.credential()).cert;
  }

  contextFor(host: string): Promise<SecureContext> {
    const kept = this.contexts.get(host);
    if (kept && Date.now() < kept.until) return kept.context;
    if (this.contexts.size >= MAX_KEPT_CONTEXTS) this.contexts.clear();
    const context = Promise.all([loadCertificates(), this.credential()]).then(async ([{ issue }, root]) =>
      createSecureContext(await issue(root, host)),
    );
    this.contexts.set(host, { context, until: Date.now() + CONTEXT_MS });
    context.catch(() => this.contexts.delete(host));
    return context;
  }

  /** Answers a client's TLS as that host, and gives what travels inside it. `protocol` is its name in ALPN. */
  async endTls(client: Duplex, host: string, protocol: string): Promise<TLSSocket> {
    const secureContext = await this.contextFor(host);
    const inner = new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: [protocol] });
    if (client.destroyed) inner.destroy();
    return inner.on('error', () => inner.destroy());
  }

  private credential(): Promise<Credential> {
    const load = async (): Promise<Credential> => {
      const key = `authority:${this.profile.name}`;
      const kept = await this.vault.get(key);
      if (kept) return JSON.parse(kept);
      const made = await (await loadCertificates()).makeAuthority(this.profile);
      return JSON.parse(await this.vault.add(key, JSON.stringify(made)));
    };
    return (this.root ??= load().catch((error: unknown) => {
      this.root = undefined;
      throw error;
    }));
  }
}
