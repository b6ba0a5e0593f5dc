import pLimit from 'p-limit';
import { type EventStore, retryOnConflict, type Scope } from '../../events/store/store.js';
import { WORKSPACE_STREAM_PREFIX } from '../../events/streams.js';
import { authorOf, type Principal } from '../../protocol/principal.js';
import { isoTime } from '../../protocol/units.js';
import type { Clock } from '../host/clock.js';
import { decideForWorkspace, type WorkspaceCommand } from './commands.js';
import { emptyWorkspace, evolveWorkspace, type Workspace } from './evolve.js';

/** A workspace's name, or that and the conversation which the events are about. */
type Target = string | Scope;

/** Takes the commands of all workspaces, one at a time. Whoever sends one has checked the caller's rights. */
export class Workspaces {
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly services: { store: EventStore; clock: Clock },
    readonly all: () => Promise<readonly Workspace[]>,
  ) {}

  async get(name: string): Promise<Workspace> {
    return (await this.all()).find((each) => each.name === name) ?? emptyWorkspace(name);
  }

  /**
   * Decides, appends, and returns the workspace before and after. `prepare` runs between the decision and the append,
   * and all three run again if another server appends first.
   */
  send(
    caller: Principal,
    target: Target,
    command: WorkspaceCommand,
    prepare?: (before: Workspace) => Promise<void>,
  ): Promise<{ before: Workspace; after: Workspace }> {
    const { store, clock } = this.services;
    const { workspace, conversation } = typeof target === 'string' ? { workspace: target, conversation: null } : target;
    return this.inTurn(() =>
      retryOnConflict(async () => {
        const before = await this.get(workspace);
        const now = clock.now();
        const stamp = { at: isoTime(now), by: authorOf(caller), workspace, conversation };
        const events = decideForWorkspace(before, command, now).map((event) => ({ ...event, ...stamp }));
        if (events.length === 0) return { before, after: before };
        await prepare?.(before);
        const stored = await store.append(
          WORKSPACE_STREAM_PREFIX + workspace,
          { version: before.version, epoch: 0 },
          events,
        );
        return { before, after: stored.reduce(evolveWorkspace, before) };
      }),
    );
  }
}
