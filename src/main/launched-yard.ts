import { randomBytes } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { dirname, sep } from 'node:path';
import pLimit from 'p-limit';
import type { Yard } from '../api/mcp/yard.js';
import type { ActionName } from '../client/actions.js';
import { Rigyard } from '../client/rigyard.js';
import { errnoOf, messageOf } from '../protocol/errors.js';
import type { TokenInfo } from '../protocol/principal.js';
import { type Connection, connect } from './connection.js';

/** If the launcher is killed, nothing revokes its agent's token. It is renewed as needed. */
const TOKEN_LIFE = '7d';

/** What the person who launches `rigyard mcp` grants. */
export interface Launch {
  conversation?: string;
  /** Undefined for the folder that it starts in, and false for none. */
  worktree?: string | false;
  backend?: string;
  name?: string;
  warn: (message: string) => void;
}

/** A folder that holds all of someone's files is no project. */
export function isProjectFolder(folder: string, homes: readonly string[]): boolean {
  const holdsHome = homes.some((home) => (home + sep).startsWith(folder.endsWith(sep) ? folder : folder + sep));
  const parents = ['/home', '/Users'];
  return !holdsHome && !['/', '/root', ...parents].includes(folder) && !parents.includes(dirname(folder));
}

function startingFolder(): string | undefined {
  const homes = [homedir, () => userInfo().homedir].flatMap((home) => {
    try {
      return [realpathSync(home())];
    } catch {
      return []; // This user has none.
    }
  });
  const folder = process.cwd();
  return isProjectFolder(folder, homes) ? folder : undefined;
}

interface Agent {
  yard: Rigyard;
  me: TokenInfo;
  /** Its token, if it was made here. */
  minted?: string;
  worktree: string | undefined;
}

/** The server as `rigyard mcp` reaches it: through the SDK, as an agent for whom the launcher answers. */
export class LaunchedYard {
  private readonly inTurn = pLimit(1);
  private readonly ownConversation = `mcp-${randomBytes(6).toString('hex')}`;
  private readonly launch: Launch;
  private connection: Connection | undefined;
  private agent: Agent | undefined;

  constructor(launch: Launch) {
    this.launch = launch;
  }

  /** Starts the server ahead of the first call. A failure is told again by that call. */
  warmUp(): void {
    this.inTurn(() => this.connected()).catch((error: unknown) => this.launch.warn(messageOf(error)));
  }

  yardFor(client: string | undefined): Yard {
    const as = async <T>(work: (agent: Agent) => Promise<T>): Promise<T> => {
      const agent = await this.inTurn(() => this.signedIn(client));
      return work(agent).catch((error: unknown) => {
        // A revoked token stays revoked: an admin meant to stop this agent.
        const expired = Date.parse(agent.me.expires_at ?? '') <= Date.now();
        if (errnoOf(error) !== 'unauthenticated' || !agent.minted || !expired) throw error;
        if (this.agent === agent) this.agent = undefined;
        return as(work);
      });
    };
    return {
      conversation: () => as(async ({ me }) => this.conversationOf(me)),
      open: (request) => as(({ yard, worktree }) => yard.start({ ...request, worktree, backend: this.launch.backend })),
      changed: ({ id, version }, signal) => as(({ yard }) => yard.rig(id).changed(version, { signal })),
      // The server checks the request.
      act: (id, request, signal) => as(({ yard }) => yard.rig(id).act(request as { action: ActionName }, { signal })),
      list: () => as(({ yard }) => yard.rigs()),
      close: (id) => as(({ yard }) => yard.rig(id).close()),
    };
  }

  /** No one can come back to a conversation that was made up here, so its rigs go, unless a person has control. */
  leave(): Promise<void> {
    return this.inTurn(async () => {
      using connection = this.connection;
      if (!this.agent || !connection?.isOpen()) return;
      const { yard, me, minted } = this.agent;
      const own = (await yard.rigs()).filter(({ conversation }) => conversation === this.ownConversation);
      await Promise.allSettled(own.map(({ id }) => yard.rig(id).close()));
      if (minted) await connection.yard.revokeToken(me.id);
    });
  }

  private conversationOf(token: TokenInfo): string {
    return this.launch.conversation ?? token.conversation ?? this.ownConversation;
  }

  private async connected(): Promise<Rigyard> {
    if (this.connection?.isOpen()) return this.connection.yard;
    this.connection = await connect(this.launch.warn);
    // A new server has another port, and the same tokens.
    const { yard } = this.connection;
    if (this.agent)
      this.agent.yard = this.agent.minted ? new Rigyard({ url: yard.url, token: this.agent.minted }) : yard;
    return yard;
  }

  private async signedIn(client: string | undefined): Promise<Agent> {
    const launcher = await this.connected();
    if (this.agent) return this.agent;
    const me = await launcher.me();
    const isOwner = me.role === 'owner';
    // Only the owner can grant a folder, and only one on the server's own host.
    const local = ['127.0.0.1', 'localhost', '[::1]'].includes(new URL(launcher.url).hostname);
    const worktree = (this.launch.worktree ?? (isOwner && local && startingFolder())) || undefined;
    if (me.kind === 'agent') return (this.agent = { yard: launcher, me, worktree });

    const calledItself =
      client
        ?.replaceAll(/[^\w .-]/g, '')
        .trim()
        .slice(0, 60) || 'agent';
    const { token, ...info } = await launcher.createToken({
      name: this.launch.name ?? `${calledItself}@${me.name}`.toLowerCase().slice(0, 200),
      kind: 'agent',
      conversation: this.conversationOf(me),
      expires_in: TOKEN_LIFE,
      worktree: isOwner ? worktree : undefined,
    });
    return (this.agent = { yard: new Rigyard({ url: launcher.url, token }), me: info, minted: token, worktree });
  }
}
