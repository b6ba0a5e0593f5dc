import type { AskInfo } from '../protocol/asks.js';
import type { LoginInfo, SecretInfo } from '../protocol/credentials.js';
import { RigyardError } from '../protocol/errors.js';
import type { AuditEvent, AuditFilter, AuditPage } from '../protocol/history.js';
import type { TokenInfo } from '../protocol/principal.js';
import type { OpenRequest, TokenRequest } from '../protocol/requests.js';
import type { RigInfo } from '../protocol/rig.js';
import { Endpoint } from './endpoint.js';
import { Feed } from './feed.js';
import { type BootOptions, Rig } from './rig.js';

/** The caller's own workspace unless it names another. */
type InWorkspace = { workspace?: string };
type RulesScope = InWorkspace & { conversation?: string };

/** A server, as one principal. Every refusal is thrown as a `RigyardError`. */
export class Rigyard {
  readonly url: string;
  readonly #endpoint: Endpoint;

  /** The defaults are `RIGYARD_URL` and `RIGYARD_TOKEN`. */
  constructor({
    url = process.env.RIGYARD_URL,
    token = process.env.RIGYARD_TOKEN,
  }: { url?: string; token?: string } = {}) {
    if (!url || !token) {
      throw new RigyardError(
        'invalid',
        'Give a url and a token, or set RIGYARD_URL and RIGYARD_TOKEN. `rigyard serve` writes both to server.json in its home.',
      );
    }
    this.#endpoint = new Endpoint(url, token);
    this.url = this.#endpoint.url;
  }

  /** Opens a rig, or finds the live one with that conversation and slot, and waits until it is ready. */
  async open(request: OpenRequest, options: BootOptions = {}): Promise<Rig> {
    const rig = this.rig((await this.start(request)).id);
    await rig.ready(options).catch(async (error: unknown) => {
      // Without a conversation, no one could find it again.
      if (!request.conversation) await Promise.allSettled([rig.close()]);
      throw error;
    });
    return rig;
  }

  /** As `open`, without the wait. */
  start(request: OpenRequest): Promise<RigInfo> {
    return this.#endpoint.call('POST', 'rigs', { body: request });
  }

  rig(id: string): Rig {
    return new Rig(this.#endpoint, id);
  }

  /** The live rigs. */
  async rigs(): Promise<RigInfo[]> {
    return (await this.#endpoint.call<{ rigs: RigInfo[] }>('GET', 'rigs')).rigs;
  }

  /** Events as they happen: from now, or after a cursor. */
  async feed(after?: string): Promise<Feed> {
    const start = after ?? (await this.#endpoint.call<{ cursor: string }>('GET', 'events/head')).cursor;
    return new Feed(this.#endpoint, await this.#endpoint.channel('events', { after: start }), start);
  }

  async *audit(filter: AuditFilter = {}): AsyncGenerator<AuditEvent> {
    let after: string | undefined;
    do {
      const page = await this.#endpoint.call<AuditPage>('GET', 'audit', { query: { ...filter, after } });
      yield* page.events;
      after = page.next ?? undefined;
    } while (after !== undefined);
  }

  exportAudit(format: 'csv' | 'jsonl', filter: AuditFilter = {}): Promise<AsyncIterable<Uint8Array>> {
    return this.#endpoint.raw('audit', { ...filter, format }, { method: 'GET' });
  }

  /** The asks that wait for an answer, oldest first. */
  async asks(): Promise<AskInfo[]> {
    return (await this.#endpoint.call<{ asks: AskInfo[] }>('GET', 'asks')).asks;
  }

  /** The egress rules of a workspace, or of one conversation in it. */
  async rules(query: RulesScope = {}): Promise<string[]> {
    return (await this.#endpoint.call<{ allow: string[] }>('GET', 'egress', { query })).allow;
  }

  async setRules(allow: string[], query: RulesScope = {}): Promise<string[]> {
    return (await this.#endpoint.call<{ allow: string[] }>('PUT', 'egress', { query, body: { allow } })).allow;
  }

  async secrets(query: InWorkspace = {}): Promise<SecretInfo[]> {
    return (await this.#endpoint.call<{ secrets: SecretInfo[] }>('GET', 'secrets', { query })).secrets;
  }

  setSecret(name: string, body: { value: string; hosts: string[] }, query: InWorkspace = {}): Promise<SecretInfo> {
    return this.#endpoint.call('PUT', `secrets/${encodeURIComponent(name)}`, { query, body });
  }

  removeSecret(name: string, query: InWorkspace = {}): Promise<SecretInfo> {
    return this.#endpoint.call('DELETE', `secrets/${encodeURIComponent(name)}`, { query });
  }

  async forgeLogins(): Promise<LoginInfo[]> {
    return (await this.#endpoint.call<{ logins: LoginInfo[] }>('GET', 'forges')).logins;
  }

  forgeLogin(forge: string, body: { token: string; username?: string }): Promise<LoginInfo> {
    return this.#endpoint.call('PUT', `forges/${encodeURIComponent(forge)}`, { body });
  }

  forgeLogout(forge: string): Promise<LoginInfo> {
    return this.#endpoint.call('DELETE', `forges/${encodeURIComponent(forge)}`);
  }

  /** The certificate of the CA behind named ports, in PEM. */
  async devCertificate(): Promise<string> {
    return (await this.#endpoint.call<{ certificate: string }>('GET', 'dev-ca')).certificate;
  }

  me(): Promise<TokenInfo> {
    return this.#endpoint.call('GET', 'me');
  }

  createToken(request: TokenRequest): Promise<TokenInfo & { token: string }> {
    return this.#endpoint.call('POST', 'tokens', { body: request });
  }

  async tokens(): Promise<TokenInfo[]> {
    return (await this.#endpoint.call<{ tokens: TokenInfo[] }>('GET', 'tokens')).tokens;
  }

  revokeToken(id: string): Promise<TokenInfo> {
    return this.#endpoint.call('DELETE', `tokens/${encodeURIComponent(id)}`);
  }
}
