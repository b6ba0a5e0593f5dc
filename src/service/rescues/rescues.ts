import { requireFolderPermission } from '../../actors/access/folder-permission.js';
import type { Policies } from '../../actors/actions/policies.js';
import { rigFactsOf } from '../../actors/actions/run-action.js';
import type { Core } from '../../actors/core.js';
import { newId } from '../../actors/host/ids.js';
import { canOpenRescue, isOnFolderOf, type Rescue, rescueInfoOf } from '../../actors/rescues/rescue.js';
import type { StoredRescues } from '../../actors/rescues/stored-rescues.js';
import type { LiveRigs } from '../../actors/rig/live-rigs.js';
import { replay } from '../../actors/rig/replay.js';
import { isLive, type Rig } from '../../actors/rig/rig.js';
import type { Workspaces } from '../../actors/workspace/workspaces.js';
import { Outage } from '../../events/store/store.js';
import { parseAction } from '../../plugin/action-input.js';
import type { ActionIo } from '../../plugin/action.js';
import type { RescueAccess } from '../../plugin/work.js';
import type { ActionReply } from '../../protocol/action.js';
import { invalid, RigyardError } from '../../protocol/errors.js';
import { modelText } from '../../protocol/model-text.js';
import { authorOf, personOf, type Principal, sameAuthor } from '../../protocol/principal.js';
import { type CarriedFacts, describeWaiting, type RescueInfo } from '../../protocol/rescues.js';
import { requireRight, rightRefusal } from '../../protocol/rights.js';
import type { RigAccess } from '../access/rig-access.js';
import { grantedWorktree, isGrantedFolder } from '../access/worktree-grant.js';

interface Sources {
  core: Core;
  access: RigAccess;
  lives: LiveRigs;
  policies: Policies;
  workspaces: Workspaces;
  stored: StoredRescues;
  all: () => Promise<readonly Rescue[]>;
  worktreeRoots: readonly string[];
}

/** The work that was saved from rigs, as each caller may have it. */
export class Rescues {
  constructor(private readonly sources: Sources) {}

  /** Oldest first. */
  async list(caller: Principal, rig?: string): Promise<RescueInfo[]> {
    return (await this.openTo(caller, rig)).map(rescueInfoOf);
  }

  async read(caller: Principal, id: string): Promise<AsyncIterable<Buffer>> {
    const { rig, file } = await this.findHere(caller, id);
    const bytes = await this.sources.core.rescueFiles.read(rig, file);
    if (bytes) return bytes;
    throw new RigyardError(
      'not_found',
      `The file of ${id} is missing from the server's home. A backup may have it, as rescues/${rig}/${file}.`,
    );
  }

  async noteCarried(caller: Principal, id: string, facts: CarriedFacts): Promise<RescueInfo> {
    const rescue = await this.find(caller, id, true);
    const data = { rescue_id: rescue.rescue_id, rig: rescue.rig, ...facts };
    await this.sources.workspaces.send(caller, rescue, { type: 'RecordCarryBack', data });
    return rescueInfoOf(await this.find(caller, id));
  }

  async remove(caller: Principal, id: string): Promise<RescueInfo> {
    const rescue = await this.findHere(caller, id, true);
    requireRight(caller, 'remove_rescues');
    await this.sources.stored.remove(caller, rescue, 'requested');
    return rescueInfoOf(rescue);
  }

  /** The host whose home has that rescue, or the rescues of that rig. */
  async hostOf(id: string): Promise<string | undefined> {
    return (await this.sources.all()).find(({ rescue_id, rig }) => rescue_id === id || rig === id)?.host_id;
  }

  /** What the opener of a new rig should know of earlier ones, on its folder or in its conversation. */
  async notesFor({ workspace, conversation, openedBy, spec }: Rig): Promise<string[]> {
    const isNear = (each: Rescue): boolean =>
      each.workspace === workspace &&
      personOf(each.opened_by) === personOf(openedBy) &&
      // Whoever sees the new rig reads its notes.
      (!each.private || spec.private === true) &&
      ((conversation !== null && each.conversation === conversation) || isOnFolderOf(each, spec));
    return describeWaiting((await this.sources.all()).filter(isNear).map(rescueInfoOf));
  }

  accessOf(caller: Principal, rig: Rig): RescueAccess {
    const { id, spec } = rig;
    return {
      list: () => this.list(caller, id),
      read: (rescue) => this.read(caller, rescue),
      noteCarried: (rescue, facts) => this.noteCarried(caller, rescue, facts),
      requireFolder: async () => {
        const { lives, worktreeRoots } = this.sources;
        if (spec.worktree === null || isGrantedFolder(caller, spec.worktree, worktreeRoots)) return;
        const live = lives.get(id);
        const canAsk = live && isLive(live.rig.state) && this.sources.access.reaches(caller, rig);
        await requireFolderPermission(caller, live?.rig ?? rig, canAsk ? live.mailbox : undefined);
      },
      requireMayApply: async () => {
        requireRight(caller, 'apply_work');
        if (spec.worktree === null)
          throw invalid(`This rig has no folder on the host. Name one: rigyard carry-back ${id} DIR --apply`);
        if ((await grantedWorktree(caller, spec.worktree, this.sources.worktreeRoots)) !== spec.worktree)
          throw invalid(
            `${spec.worktree} is now a link to another folder. Name the real folder: rigyard carry-back ${id} DIR --apply`,
          );
      },
    };
  }

  /** Runs an action on the saved work of a rig that has ended. Undefined if it is no such action, or nothing is saved. */
  async act(
    caller: Principal,
    id: string,
    request: unknown,
    options: { signal?: AbortSignal; io?: ActionIo },
  ): Promise<ActionReply | undefined> {
    const { core, policies } = this.sources;
    const [first] = await this.openTo(caller, id);
    const surface = first && core.surfaces.get(first.surface)?.definition;
    if (!surface) return undefined;
    const usable = Object.entries(surface.actions).filter(([, { runOnRescue }]) => runOnRescue);
    const named = (request as { action?: unknown } | null)?.action;
    const rig = usable.some(([name]) => name === String(named).trim().toLowerCase()) && (await replay(core.store, id));
    if (!rig) return undefined;
    const { name, action, input } = parseAction(surface, request, options.io !== undefined);
    // For a rig that is still live, this serves only a request that names a rescue.
    if (isLive(rig.state) && input.rescue === undefined) return undefined;
    const { signal = new AbortController().signal, io } = options;
    const tried = { action: name, input, recorded: action.record(input), mutates: action.mutates };
    const refusal =
      (action.mutates && rightRefusal(caller, 'change_rigs')) ||
      (await policies.refusalWithoutRig(rig, caller, tried, signal));
    if (refusal) throw refusal;
    const context = { rig: rigFactsOf(rig, core.privateFolders), rescues: this.accessOf(caller, rig), signal, io };
    const result = await action.runOnRescue?.(input, context);
    return (
      result && { ...result.fields, action_id: newId('act'), text: modelText([result.summary], result.guestTexts) }
    );
  }

  private async openTo(caller: Principal, rig?: string): Promise<Rescue[]> {
    const { lives, all } = this.sources;
    const closing = lives.get(rig ?? '');
    // The rig's work is being saved, so wait for that.
    if (closing && !isLive(closing.rig.state)) await closing.gone;
    const own = lives
      .all()
      .flatMap((live) =>
        sameAuthor(live.rig.openedBy, authorOf(caller)) && live.rig.workspace === caller.workspace ? [live.rig] : [],
      );
    return (await all()).filter((each) => each.rig === (rig ?? each.rig) && canOpenRescue(caller, each, own));
  }

  private async find(caller: Principal, id: string, changes = false): Promise<Rescue> {
    const found = (await this.openTo(caller)).find(({ rescue_id }) => rescue_id === id);
    if (!found)
      throw new RigyardError(
        'not_found',
        'There is no such rescue. `rigyard rescue ls` lists those that are open to you.',
      );
    const refusal = changes && rightRefusal(caller, 'change_rigs');
    if (refusal) throw refusal;
    return found;
  }

  private async findHere(caller: Principal, id: string, changes = false): Promise<Rescue> {
    const found = await this.find(caller, id, changes);
    if (found.host_id === this.sources.core.lease.id) return found;
    throw new Outage('This rescue is on a host that is down or cut off. Try again when it is back.');
  }
}
