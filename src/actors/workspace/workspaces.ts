import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import type { AskedRules } from '../../events/egress.js';
import { type EventStore, uncontested } from '../../events/store/store.js';
import { WORKSPACE_STREAM_PREFIX, type WorkspaceEvent } from '../../events/streams.js';
import type { Quota } from '../../protocol/admin.js';
import type { ClipboardChoices } from '../../protocol/clipboard.js';
import type { LoginInfo, SecretInfo } from '../../protocol/credentials.js';
import { RigyardError } from '../../protocol/errors.js';
import type { CustomImage, RegistryLogin } from '../../protocol/images.js';
import { LIMITS } from '../../protocol/limits.js';
import { authorOf, type Principal } from '../../protocol/principal.js';
import { isoTime } from '../../protocol/units.js';
import type { Clock, Vault } from '../host/machine.js';
import type { KeptCheckpoint } from '../snapshots/heritage.js';

/** What applies to all the rigs of a workspace. */
export interface Workspace {
  name: string;
  version: number;
  allow: string[];
  /** `grants` says whose private rigs get each rule: those of the person who added it, or whose rig asked for it. */
  conversations: { id: string; allow: string[]; grants: { rule: string; person: string }[] }[];
  secrets: SecretInfo[];
  logins: LoginInfo[];
  quotas: Quota[];
  clipboards: { person: string; choices: ClipboardChoices }[];
  images: CustomImage[];
  registries: RegistryLogin[];
  kept: KeptCheckpoint[];
  /** The ids of the hosts that take no new work. Only the default workspace has any. */
  drained: string[];
}

export function emptyWorkspace(name: string): Workspace {
  const lists = { allow: [], conversations: [], secrets: [], logins: [], quotas: [], clipboards: [] };
  return { name, version: 0, ...lists, images: [], registries: [], kept: [], drained: [] };
}

export function rulesOf({ allow, conversations }: Workspace, conversation: string | null): string[] {
  return conversation === null ? allow : (conversations.find(({ id }) => id === conversation)?.allow ?? []);
}

/** The hosts are a part of the name, so a crash between the vault and the log cannot send a value to its old ones. */
const secretKey = (workspace: string, { name, hosts }: SecretInfo): string =>
  `secret:${JSON.stringify([workspace, name, hosts])}`;
const loginKey = (workspace: string, { person, forge }: Omit<LoginInfo, 'username'>): string =>
  `login:${JSON.stringify([workspace, person, forge])}`;

/** Keeps each workspace's rules, secrets and forge logins. Its callers have checked who may change them. */
export class Workspaces {
  private readonly turns = pLimit(1);
  private readonly services: { store: EventStore; clock: Clock; vault: Vault };
  readonly all: () => Promise<readonly Workspace[]>;

  constructor(services: Workspaces['services'], all: () => Promise<readonly Workspace[]>) {
    this.services = services;
    this.all = all;
  }

  async get(name: string): Promise<Workspace> {
    return (await this.all()).find((each) => each.name === name) ?? emptyWorkspace(name);
  }

  /** Stores the event that follows from the workspace as it stands. */
  change(
    caller: Principal,
    name: string,
    decide: (workspace: Workspace) => WorkspaceEvent | undefined,
    conversation: string | null = null,
  ): Promise<void> {
    return this.inTurn(async () => {
      const before = await this.get(name);
      const event = decide(before);
      if (event) await this.append(before, caller, event, conversation);
    });
  }

  /** Changes the rules of the workspace, or of one conversation in it. */
  changeRules(
    caller: Principal,
    { workspace, conversation }: { workspace: string; conversation: string | null },
    change: (rules: string[]) => string[],
    asked?: AskedRules,
  ): Promise<string[]> {
    return this.inTurn(async () => {
      const before = await this.get(workspace);
      const allow = [...new Set(change(rulesOf(before, conversation)))];
      if (conversation === null) await this.append(before, caller, { type: 'WorkspaceRulesSet', data: { allow } });
      else await this.append(before, caller, { type: 'ConversationRulesSet', data: { allow, asked } }, conversation);
      return allow;
    });
  }

  /** A new value keeps the placeholder, so that programs that hold it go on working. */
  setSecret(caller: Principal, workspace: string, name: string, hosts: string[], value: string): Promise<SecretInfo> {
    return this.inTurn(async () => {
      const before = await this.get(workspace);
      const old = before.secrets.find((each) => each.name === name);
      if (!old && before.secrets.length >= LIMITS.secrets) {
        throw new RigyardError('too_large', `A workspace holds at most ${LIMITS.secrets} secrets. Remove one.`);
      }
      const placeholder = old?.placeholder ?? `rigyard-placeholder-${randomBytes(12).toString('hex')}`;
      const data = { name, hosts, placeholder };
      const key = secretKey(workspace, data);
      await this.services.vault.put(key, value);
      await this.append(before, caller, { type: 'SecretSet', data });
      if (old && secretKey(workspace, old) !== key) await this.services.vault.remove(secretKey(workspace, old));
      return data;
    });
  }

  removeSecret(caller: Principal, workspace: string, name: string): Promise<SecretInfo> {
    return this.inTurn(async () => {
      const before = await this.get(workspace);
      const secret = before.secrets.find((each) => each.name === name);
      if (!secret) throw new RigyardError('not_found', `There is no secret ${name}. \`rigyard secret ls\` lists them.`);
      await this.services.vault.remove(secretKey(workspace, secret));
      await this.append(before, caller, { type: 'SecretRemoved', data: { name } });
      return secret;
    });
  }

  secretValue(workspace: string, secret: SecretInfo): Promise<string | undefined> {
    return this.services.vault.get(secretKey(workspace, secret));
  }

  logIn(caller: Principal, forge: string, username: string, token: string): Promise<LoginInfo> {
    return this.inTurn(async () => {
      const data = { forge, person: caller.name, username };
      await this.services.vault.put(loginKey(caller.workspace, data), token);
      await this.append(await this.get(caller.workspace), caller, { type: 'ForgeLoggedIn', data });
      return data;
    });
  }

  logOut(caller: Principal, forge: string): Promise<LoginInfo> {
    return this.inTurn(async () => {
      const before = await this.get(caller.workspace);
      const login = before.logins.find((each) => each.forge === forge && each.person === caller.name);
      if (!login) throw new RigyardError('not_found', `You are not logged in to ${forge}.`);
      await this.services.vault.remove(loginKey(caller.workspace, login));
      await this.append(before, caller, { type: 'ForgeLoggedOut', data: { forge, person: caller.name } });
      return login;
    });
  }

  loginToken(workspace: string, login: LoginInfo): Promise<string | undefined> {
    return this.services.vault.get(loginKey(workspace, login));
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.turns(() => uncontested(work));
  }

  private async append(
    { name, version }: Workspace,
    caller: Principal,
    event: WorkspaceEvent,
    conversation: string | null = null,
  ): Promise<void> {
    const { store, clock } = this.services;
    const stamped = { ...event, at: isoTime(clock.now()), by: authorOf(caller), workspace: name, conversation };
    await store.append(WORKSPACE_STREAM_PREFIX + name, { version, epoch: 0 }, [stamped]);
  }
}
