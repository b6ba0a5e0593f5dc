import { createHash, randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import { type ActionName, Rigyard, type TokenInfo } from '../../client/index.js';
import {
  type ActionReply,
  type ActionRequest,
  type Cli,
  type Connection,
  errnoOf,
  flag,
  type LocalProject,
  messageOf,
  RigyardError,
} from '../../plugin/index.js';
import { describeOutcome } from '../../plugin/project.js';
import type { Catalogue } from './catalogue.js';
import { GrantedImage } from './granted-image.js';
import { startingFolder } from './starting-folder.js';
import { throughSdk, type Yard } from './yard.js';

/** The surface that gets the launcher's project and image. */
const TERMINAL = 'terminal';

/** If the launcher is killed, nothing revokes its agent's token. It is renewed as needed. */
const TOKEN_LIFE = '7d';
/** A token's end cancels what runs under it, so the next one is made this long before. */
const RENEW_AHEAD_MS = 86_400_000;

const NO_PROJECT =
  'No project was copied into this rig, since `rigyard mcp` was started in a home or in /. The person can give it --worktree DIR.';

/** What the person who launches `rigyard mcp` grants. */
export interface Launch {
  conversation?: string;
  /** Undefined for the folder that it starts in, and false for none. */
  worktree?: string | false;
  include?: string[];
  backend?: string;
  /** For its terminal rigs. */
  image?: string;
  allow?: string[];
  hostPort?: number[];
  /** The kinds of phone that it may open without an ask. */
  phone?: string[];
  /** False forwards no port by itself. */
  forward?: boolean;
  private?: boolean;
  lasting?: boolean;
  /** False takes no steps. */
  steps?: boolean;
  name?: string;
}

interface Agent {
  yard: Rigyard;
  me: TokenInfo;
  /** Its token, if it was made here. */
  issuedToken?: string;
  /** Its folder: one that the server reads itself, or one that is uploaded from here. */
  worktree?: string;
  local?: LocalProject;
  /** Said with the first reply from each rig. */
  notes: string[];
}

async function needsNewToken({ yard, me, issuedToken }: Agent): Promise<boolean> {
  const leftMs = Date.parse(me.expires_at ?? '') - Date.now();
  const isDue = issuedToken !== undefined && leftMs < RENEW_AHEAD_MS;
  // This throws for a revoked token, which stays revoked: an admin meant to stop this agent.
  if (isDue && leftMs > 0) await yard.me();
  return isDue;
}

/** The server as `rigyard mcp` reaches it: through the SDK, as an agent for whom the launcher answers. */
export class LaunchedYard {
  private readonly inTurn = pLimit(1);
  private readonly ownConversation = `mcp-${randomBytes(6).toString('hex')}`;
  private readonly uploads = new Map<string, Promise<string[]>>();
  private readonly granted: GrantedImage | undefined;
  private connection: Connection | undefined;
  private agent: Agent | undefined;
  private catalogue: Catalogue | undefined;
  private left = false;

  /** `found` gets the tools of each server that it connects to. */
  constructor(
    private readonly launch: Launch,
    private readonly cli: Cli,
    private readonly found: (catalogue: Catalogue) => void,
  ) {
    if (launch.image !== undefined) this.granted = new GrantedImage(launch.image, () => this.reach());
  }

  reach(): Promise<Rigyard> {
    return this.inTurn(() => this.connected());
  }

  /** Starts the server ahead of the first call. A failure is told again by that call. */
  warmUp(): void {
    this.reach().catch((error: unknown) => this.cli.remark(messageOf(error)));
    this.granted?.start().catch((error: unknown) => this.cli.remark(messageOf(error)));
  }

  yardFor(client: string | undefined): Yard {
    const as = async <T>(work: (agent: Agent) => Promise<T>): Promise<T> =>
      work(await this.inTurn(() => this.signedIn(client)));
    return {
      ...throughSdk((work) => as(({ yard }) => work(yard))),
      check: (surface, request) =>
        as(
          async ({ yard }) =>
            (await yard.callPlugin<{ action: string }>('mcp', 'POST', '/check', { surface, request })).action,
        ),
      conversation: () => as(async ({ me }) => this.conversationOf(me)),
      open: (wanted) =>
        as(async ({ yard, worktree, local, issuedToken }) => {
          const request = { ...wanted, private: this.launch.private };
          if (this.catalogue?.surfaces.find(({ name }) => name === request.surface)?.devices)
            return yard.start({ ...request, worktree });
          const { backend, image, allow, hostPort, forward, lasting } = this.launch;
          const steps = this.launch.steps === false ? false : undefined;
          if (request.surface === TERMINAL) await this.granted?.wait();
          // A token that was made here holds these grants. With any other, the server refuses what it does not hold.
          const asked = issuedToken ? {} : { allow, host_ports: hostPort };
          const project = request.surface === TERMINAL ? { worktree, image, local_worktree: local?.folder } : {};
          return yard.start({ ...request, ...asked, ...project, backend, forward_ports: forward, lasting, steps });
        }),
      act: (id, request, signal) => as((agent) => this.act(agent, id, request, signal)),
      hasPerson: () => as(async ({ issuedToken }) => issuedToken !== undefined),
      answer: async (id, ask, answer) => (await this.reach()).rig(id).answer(ask, answer),
    };
  }

  /** No one can come back to a conversation that was made up here, so its rigs go, unless a person has control or has made them lasting. */
  leave(): Promise<void> {
    this.left = true;
    return this.inTurn(async () => {
      using connection = this.connection;
      if (!this.agent || !connection?.isOpen()) return;
      const { yard, me, issuedToken } = this.agent;
      const own = (await yard.rigs()).filter(
        ({ conversation, lasting }) => conversation === this.ownConversation && !lasting,
      );
      const close = async ({ id }: { id: string }): Promise<void> => {
        const outcome = describeOutcome(await yard.rig(id).close());
        if (outcome) this.cli.remark(`Rig ${id} is closed. ${outcome}`);
      };
      await Promise.allSettled(own.map(close));
      if (issuedToken) await connection.yard.revokeToken(me.id);
    });
  }

  private async act(
    agent: Agent,
    id: string,
    request: ActionRequest,
    signal: AbortSignal,
  ): Promise<Pick<ActionReply, 'text' | 'image'>> {
    const rig = agent.yard.rig(id);
    if (request.action === 'carry_back' && typeof request.rescue === 'string') {
      // Its rig may be gone, and of another conversation.
      const { rescue } = request;
      const folder = (await rig.rescues()).find((each) => each.id === rescue)?.local_worktree;
      if (agent.local && folder === agent.local.folder) return agent.local.carryBack(rig, signal, { rescue });
      return rig.act({ action: 'carry_back', rescue }, { signal });
    }
    const local = agent.local && (await rig.info()).local_worktree === agent.local.folder ? agent.local : undefined;
    if (!this.uploads.has(id)) {
      // It goes on if this call gives up, so that the next one finds it done.
      const uploading = local?.upload(rig, new AbortController().signal) ?? Promise.resolve([]);
      this.uploads.set(
        id,
        uploading.then((notes) => [...agent.notes, ...notes]),
      );
    }
    const notes = await this.uploads.get(id)?.catch((error: unknown) => {
      this.uploads.delete(id);
      // While a person has control, the agent may still observe.
      if (!(error instanceof RigyardError && error.code === 'control_held')) throw error;
    });
    const perform = (): Promise<Pick<ActionReply, 'text' | 'image'>> => {
      if (local && request.action === 'carry_back') return local.carryBack(rig, signal);
      if (local && request.action === 'sync') {
        return local.sync(rig, flag.safeParse(request.overwrite).data === true, signal);
      }
      // The server checks the request.
      return rig.act(request as { action: ActionName }, { signal });
    };
    const { text, image } = await perform();
    // No one would read the notes.
    signal.throwIfAborted();
    return { text: [...(notes?.splice(0) ?? []), text].join('\n'), image };
  }

  /** Lasting rigs must be found again, so their conversation follows from the person and the folder. */
  private conversationOf(token: TokenInfo): string {
    const { conversation, lasting, worktree } = this.launch;
    const place = JSON.stringify([token.person ?? token.name, worktree || process.cwd()]);
    const ofFolder = `mcp-${createHash('sha256').update(place).digest('hex').slice(0, 12)}`;
    return conversation ?? token.conversation ?? (lasting ? ofFolder : this.ownConversation);
  }

  private async connected(): Promise<Rigyard> {
    if (this.connection?.isOpen()) return this.connection.yard;
    const connection = await this.cli.connect();
    this.catalogue = await connection.yard.callPlugin<Catalogue>('mcp', 'GET', '/tools').catch((error: unknown) => {
      connection[Symbol.dispose]();
      if (errnoOf(error) !== 'not_found') throw error;
      throw new RigyardError('unavailable', 'The server does not load the plugin rigyard/mcp. Its owner can add it.');
    });
    this.connection = connection;
    this.found(this.catalogue);
    // The next call tells of a failure.
    connection.reloaded.then(() => (this.left ? undefined : this.reach())).catch(() => {});
    // A new server has another port, and the same tokens.
    const { yard } = this.connection;
    if (this.agent)
      this.agent.yard = this.agent.issuedToken ? new Rigyard({ url: yard.url, token: this.agent.issuedToken }) : yard;
    return yard;
  }

  private async signedIn(client: string | undefined): Promise<Agent> {
    const launcher = await this.connected();
    if (this.agent && !(await needsNewToken(this.agent))) return this.agent;
    const me = await launcher.me();
    const { allow, hostPort } = this.launch;
    // An agent's token may come with a folder of the server's.
    const folder = this.launch.worktree ?? (me.worktree === null && startingFolder());
    const onServer = !folder || folder === me.worktree || (await this.connection?.readsFolders());
    const local = onServer || !folder ? undefined : await this.cli.localWorktree(folder);
    const own = { worktree: (onServer && folder) || undefined, local, notes: folder === undefined ? [NO_PROJECT] : [] };
    if (me.kind === 'agent' && this.launch.phone)
      this.cli.remark("--phone is ignored: only a person's token grants one.");
    if (me.kind === 'agent') return (this.agent = { yard: launcher, me, ...own });

    const clientName =
      client
        ?.replaceAll(/[^\w .-]/g, '')
        .trim()
        .slice(0, 60) || 'agent';
    const { token, ...info } = await launcher.createToken({
      name: this.launch.name ?? `${clientName}@${me.name}`.toLowerCase().slice(0, 200),
      kind: 'agent',
      conversation: this.conversationOf(me),
      expires_in: TOKEN_LIFE,
      worktree: me.role === 'owner' ? own.worktree : undefined,
      local_worktree: local?.folder,
      include: this.launch.include,
      allow,
      host_ports: hostPort,
      phones: this.launch.phone,
      lasting: this.launch.lasting,
      repositories: await local?.repositories(),
    });
    return (this.agent = { yard: new Rigyard({ url: launcher.url, token }), me: info, issuedToken: token, ...own });
  }
}
