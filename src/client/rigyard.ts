import type { AuditEvent, AuditPage } from '../events/typed.js';
import type { Offer, Quota, QuotaRequest, ServerInfo, UsageInfo } from '../protocol/admin.js';
import type { AskInfo } from '../protocol/asks.js';
import type { CheckpointInfo } from '../protocol/checkpoints.js';
import type { ClipboardChoices, ClipboardRequest } from '../protocol/clipboard.js';
import type { LoginInfo, SecretInfo } from '../protocol/credentials.js';
import type { SharedRules } from '../protocol/egress.js';
import type { HostInfo } from '../protocol/hosts.js';
import { RigyardError } from '../protocol/errors.js';
import type { AuditFilter } from '../protocol/history.js';
import type { PluginList } from '../protocol/plugins.js';
import type { TokenInfo } from '../protocol/principal.js';
import type { OpenedPage, ReplayFormat } from '../protocol/recording.js';
import type { OpenRequest, RulesChange, TokenRequest } from '../protocol/requests.js';
import type { RescueInfo } from '../protocol/rescues.js';
import type { RigInfo } from '../protocol/rig.js';
import type { Verdict } from '../protocol/verdict.js';
import { Checkpoint } from './checkpoint.js';
import { type Abortable, Endpoint, type Query } from './endpoint.js';
import { Feed } from './feed.js';
import { Images } from './images.js';
import { absolutePath } from './node-host.js';
import { VARIABLES } from './node-transport.js';
import { only, signalOf } from './options.js';
import { awaitBoot, type BootOptions, type Rig } from './rig.js';
import { AnyRig, type RigOf } from './surface-rig.js';
import { bytesIn } from './transport.js';

/** The caller's own workspace unless it names another. */
type InWorkspace = { workspace?: string };
type RulesScope = InWorkspace & { conversation?: string };
/** `after` is the last page's `next`. */
type Paging = { after?: string; limit?: number };

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

interface Address {
  url?: string;
  token?: string;
  /** @internal */
  host?: string;
}

/** A server, as one principal. Every refusal is thrown as a `RigyardError`. */
export class Rigyard {
  readonly url: string;
  readonly #endpoint: Endpoint;

  /** The defaults are `RIGYARD_URL` and `RIGYARD_TOKEN`. */
  constructor(address: Address = {}) {
    // A whole address may have more in it, as `server.json` does. A misspelled one must not lead to another server.
    if (!address.url || !address.token) only(address, 'url', 'token');
    const { url = VARIABLES.RIGYARD_URL, token = VARIABLES.RIGYARD_TOKEN, host } = address;
    if (!url || !token) {
      throw new RigyardError(
        'invalid',
        'Give a url and a token, or set RIGYARD_URL and RIGYARD_TOKEN. `rigyard serve` writes both to server.json in its home.',
      );
    }
    this.#endpoint = new Endpoint(url, token, host);
    this.url = this.#endpoint.url;
  }

  /** Opens a rig, or finds the live one with that conversation and slot, and waits until it is ready. */
  async open<Surface extends string>(
    request: OpenRequest & { surface: Surface },
    options: BootOptions = {},
  ): Promise<RigOf<Surface>> {
    const started = await this.start(request, { signal: only(options, 'signal', 'onStage').signal });
    const rig = this.rig(started.id);
    await this.makeReady(rig, started, options).catch(async (error: unknown) => {
      // Without a conversation, no one could find it again.
      if (!request.conversation) await Promise.allSettled([rig.close()]);
      throw error;
    });
    return rig as RigOf<Surface>;
  }

  /** @internal */
  protected makeReady(rig: Rig, started: RigInfo, options: BootOptions): Promise<RigInfo> {
    return awaitBoot(rig, started, options);
  }

  /** As `open`, without the wait until it is ready. */
  async start(request: OpenRequest, options: Abortable = {}): Promise<RigInfo> {
    const signal = signalOf(options);
    signal?.throwIfAborted();
    const body = { ...request, worktree: request.worktree && this.#worktreeOnServer(request.worktree) };
    // Otherwise the reply is at hand at once, and is needed to close the rig.
    return this.#endpoint.call('POST /v1/rigs', { body, signal: request.wait_for_room ? signal : undefined });
  }

  #worktreeOnServer(path: string): string {
    if (path.startsWith('/')) return path;
    if (LOOPBACK.test(new URL(this.url).hostname)) return absolutePath(path);
    throw new RigyardError(
      'invalid',
      'worktree: a relative path names a folder of this computer, and the server is on another. `connect` of rigyard/local uploads such a folder.',
    );
  }

  /** A handle on the rig of that id. */
  rig(id: string): AnyRig {
    return new AnyRig(this.#endpoint, id);
  }

  /** The live rigs. With `labels`, those that have each of them, where `true` stands for any value. */
  async rigs(options: { labels?: Record<string, string | true> } = {}): Promise<RigInfo[]> {
    const wanted = Object.entries(only(options, 'labels').labels ?? {});
    const label = wanted.map(([name, value]) => (value === true ? name : `${name}=${value}`));
    return (await this.#endpoint.call('GET /v1/rigs', { query: { label } })).rigs;
  }

  /** The work that was saved from rigs, oldest first. */
  async rescues(): Promise<RescueInfo[]> {
    return (await this.#endpoint.call('GET /v1/rescues')).rescues;
  }

  /** A handle on the checkpoint of that id. */
  checkpoint(id: string): Checkpoint {
    return new Checkpoint(this.#endpoint, id);
  }

  /** Those of live rigs and those that are kept, oldest first. */
  async checkpoints(query: { rig?: string; automatic?: boolean } = {}): Promise<CheckpointInfo[]> {
    only(query, 'rig', 'automatic');
    return (await this.#endpoint.call('GET /v1/checkpoints', { query })).checkpoints;
  }

  /** Events as they happen: from now, or after a cursor. */
  async feed(after?: string): Promise<Feed> {
    const start = after ?? (await this.#endpoint.call('GET /v1/events/head')).cursor;
    return new Feed(this.#endpoint, await this.#endpoint.connect('GET /v1/events', { query: { after: start } }), start);
  }

  /** Yields the events of the audit log that match, newest first. */
  async *audit(filter: AuditFilter = {}): AsyncGenerator<AuditEvent> {
    let after: string | undefined;
    do {
      const page = await this.auditPage({ ...filter, after });
      yield* page.events;
      after = page.next ?? undefined;
    } while (after !== undefined);
  }

  /** One page of those events. */
  async auditPage(query: AuditFilter & Paging): Promise<AuditPage> {
    return (await this.#endpoint.call('GET /v1/audit', { query })) as AuditPage;
  }

  /** Checks the whole log, and against an earlier seal if one is given. */
  verifyAudit(seal?: string): Promise<Verdict> {
    return this.#endpoint.call('POST /v1/audit/verify', { body: { seal } });
  }

  /** All the rigs that were opened, live or not, newest first. */
  async replays(query: RulesScope & Paging = {}): Promise<OpenedPage> {
    only(query, 'workspace', 'conversation', 'after', 'limit');
    return this.#endpoint.call('GET /v1/replays', { query });
  }

  /** The replay of a rig or a conversation, as a file. */
  exportReplay(
    format: ReplayFormat,
    of: { rig: string } | (InWorkspace & { conversation: string }),
  ): Promise<AsyncIterable<Uint8Array>> {
    return this.#endpoint.download('GET /v1/export', { query: { ...of, format } }).then(bytesIn);
  }

  /** The matching events, as a file. */
  exportAudit(format: 'csv' | 'jsonl', filter: AuditFilter = {}): Promise<AsyncIterable<Uint8Array>> {
    return this.#endpoint.download('GET /v1/audit', { query: { ...filter, format } }).then(bytesIn);
  }

  /** The asks that wait for an answer, oldest first. */
  async asks(): Promise<AskInfo[]> {
    return (await this.#endpoint.call('GET /v1/asks')).asks;
  }

  /** The egress rules of a workspace, or of one conversation in it. */
  async rules(query: RulesScope = {}): Promise<string[]> {
    return (await this.egress(query)).allow;
  }

  /** The same, with the times at which they expire. */
  async egress(query: RulesScope = {}): Promise<SharedRules> {
    only(query, 'workspace', 'conversation');
    return this.#endpoint.call('GET /v1/egress', { query });
  }

  /** Adds or removes some of them, and leaves the others. */
  async changeEgress(body: RulesChange, query: RulesScope = {}): Promise<SharedRules> {
    only(query, 'workspace', 'conversation');
    return this.#endpoint.call('POST /v1/egress', { query, body });
  }

  /** Replaces them all. */
  async setRules(allow: string[], query: RulesScope = {}): Promise<string[]> {
    only(query, 'workspace', 'conversation');
    return (await this.#endpoint.call('PUT /v1/egress', { query, body: { allow } })).allow;
  }

  /** A workspace's secrets, without their values. */
  async secrets(query: InWorkspace = {}): Promise<SecretInfo[]> {
    only(query, 'workspace');
    return (await this.#endpoint.call('GET /v1/secrets', { query })).secrets;
  }

  /** Stores a secret, whose value is sent only to those hosts. */
  async setSecret(
    name: string,
    body: { value: string; hosts: string[] },
    query: InWorkspace = {},
  ): Promise<SecretInfo> {
    only(query, 'workspace');
    return this.#endpoint.call('PUT /v1/secrets/:name', { name, query, body });
  }

  /** Removes a secret. */
  async removeSecret(name: string, query: InWorkspace = {}): Promise<SecretInfo> {
    only(query, 'workspace');
    return this.#endpoint.call('DELETE /v1/secrets/:name', { name, query });
  }

  /** The git hosts to which this person has logged in. */
  async forgeLogins(): Promise<LoginInfo[]> {
    return (await this.#endpoint.call('GET /v1/forges')).logins;
  }

  /** Stores this person's token for a git host. */
  forgeLogin(forge: string, body: { token: string; username?: string }): Promise<LoginInfo> {
    return this.#endpoint.call('PUT /v1/forges/:forge', { forge, body });
  }

  /** Removes that token. */
  forgeLogout(forge: string): Promise<LoginInfo> {
    return this.#endpoint.call('DELETE /v1/forges/:forge', { forge });
  }

  /** The certificate of the CA behind named ports, in PEM. */
  async devCertificate(): Promise<string> {
    return (await this.#endpoint.call('GET /v1/dev-ca')).certificate;
  }

  /** What this server can boot, and why not. */
  async offers(): Promise<Offer[]> {
    return (await this.#endpoint.call('GET /v1/offers')).offers;
  }

  /** Has the server fetch WebDriverAgent, and keep it if it has this checksum. Gives whether a rig could now open. */
  async installBridge(surface: 'ios', { sha256 }: { sha256: string }): Promise<Offer[]> {
    return (await this.#endpoint.call('PUT /v1/bridges/:surface', { surface, body: { sha256 } })).offers;
  }

  /** The server's version and settings. */
  server(): Promise<ServerInfo> {
    return this.#endpoint.call('GET /v1/server');
  }

  /** A workspace's images. */
  images(query: InWorkspace = {}): Images {
    return new Images(this.#endpoint, only(query, 'workspace').workspace);
  }

  /** The plugins that are loaded, and what was wrong with any other. */
  plugins(): Promise<PluginList> {
    return this.#endpoint.call('GET /v1/plugins');
  }

  /** Calls a route of a plugin's. `input` is the query of a GET or a DELETE, and otherwise the body. */
  callPlugin<Reply = unknown>(
    plugin: string,
    method: 'GET' | 'POST' | 'PUT' | 'DELETE',
    path: string,
    input: object = {},
  ): Promise<Reply> {
    const given = method === 'GET' || method === 'DELETE' ? { query: input as Query } : { body: input };
    return this.#endpoint.callUnlisted(`${method} /v1/plugins/${encodeURIComponent(plugin)}${path}`, given);
  }

  /** Runs a slash command, and gives what it says. */
  async slash(name: string, body: { text?: string; rig?: string } = {}): Promise<string> {
    return (await this.#endpoint.call('POST /v1/commands/:name', { name, body })).text;
  }

  /** Has the server load its settings and plugins again, and gives the plugins' names once those serve. */
  async reload(): Promise<string[]> {
    await this.#endpoint.call('POST /v1/reload');
    return (await this.plugins()).plugins.map(({ name }) => name);
  }

  /** What rigs and snapshots take of the server's budgets. */
  usage(): Promise<UsageInfo> {
    return this.#endpoint.call('GET /v1/usage');
  }

  /** The servers that share this one's store. */
  async hosts(): Promise<HostInfo[]> {
    return (await this.#endpoint.call('GET /v1/hosts')).hosts;
  }

  /** New conversations go to other hosts, and its rigs run on. `host` is a name or an id. */
  drainHost(host: string): Promise<HostInfo> {
    return this.#endpoint.call('PUT /v1/hosts/:host/drain', { host });
  }

  /** Ends a drain. */
  resumeHost(host: string): Promise<HostInfo> {
    return this.#endpoint.call('DELETE /v1/hosts/:host/drain', { host });
  }

  /** A workspace's quotas. */
  async quotas(query: InWorkspace = {}): Promise<Quota[]> {
    only(query, 'workspace');
    return (await this.#endpoint.call('GET /v1/quotas', { query })).quotas;
  }

  /** `name` is a person, an agent, or `*` for each person. Gives all of the workspace's quotas. */
  async setQuota(name: string, body: QuotaRequest, query: InWorkspace = {}): Promise<Quota[]> {
    only(query, 'workspace');
    return (await this.#endpoint.call('PUT /v1/quotas/:name', { name, query, body })).quotas;
  }

  /** Removes a quota, and gives the others. */
  async removeQuota(name: string, query: InWorkspace = {}): Promise<Quota[]> {
    only(query, 'workspace');
    return (await this.#endpoint.call('DELETE /v1/quotas/:name', { name, query })).quotas;
  }

  /** What this person lets cross between their clipboard and rigs. */
  clipboard(): Promise<ClipboardChoices> {
    return this.#endpoint.call('GET /v1/me/clipboard');
  }

  /** Changes those choices. */
  setClipboard(body: ClipboardRequest): Promise<ClipboardChoices> {
    return this.#endpoint.call('PUT /v1/me/clipboard', { body });
  }

  /** A link, good once, that opens the console signed in as this person. */
  signInLink(): Promise<{ url: string; expires_at: string }> {
    return this.#endpoint.call('POST /v1/sign-in-links');
  }

  /** Trades this token, or a link's code in its place, for one that a browser may keep. */
  signIn(): Promise<{ token: string; expires_at: string }> {
    return this.#endpoint.call('POST /v1/sign-in');
  }

  /** Ends a token that `signIn` gave. */
  async signOut(): Promise<void> {
    await this.#endpoint.call('DELETE /v1/sign-in');
  }

  /** Who this token is. */
  me(): Promise<TokenInfo> {
    return this.#endpoint.call('GET /v1/me');
  }

  /** Makes a token. Only this reply has its value. */
  createToken(request: TokenRequest): Promise<TokenInfo & { token: string }> {
    return this.#endpoint.call('POST /v1/tokens', { body: request });
  }

  /** The tokens that this caller may see. */
  async tokens(): Promise<TokenInfo[]> {
    return (await this.#endpoint.call('GET /v1/tokens')).tokens;
  }

  /** Ends a token at once. */
  revokeToken(id: string): Promise<TokenInfo> {
    return this.#endpoint.call('DELETE /v1/tokens/:id', { id });
  }
}
