import { canSee } from '../../actors/access/permissions.js';
import { type HoldsGrants, reaches, type RigAudience, sees } from '../../actors/access/rig-audience.js';
import { grantingTokens } from '../../actors/egress/reach.js';
import { isFirstEvent } from '../../actors/rig/evolve.js';
import type { KeptCheckpoint } from '../../actors/snapshots/evolve.js';
import type { EventStore, Scope, StoredEvent } from '../../events/store/store.js';
import { rigStream } from '../../events/streams.js';
import { forbidden, RigyardError } from '../../protocol/errors.js';
import { authorOf, personOf, type Principal, sameAuthor, type TokenInfo } from '../../protocol/principal.js';
import { may } from '../../protocol/rights.js';
import { isGrantedFolder } from './worktree-grant.js';

const REMEMBERED_RIGS = 1000;

export const NOT_REACHED =
  "An agent uses a rig that someone else opened only if its token names the rig's conversation, or if its own person opened the rig and its token has the same folder and host ports.";

export function noSuchRig(id: string): RigyardError {
  return new RigyardError('not_found', `There is no rig ${id.slice(0, 100)}. \`rigyard ls\` lists the live ones.`);
}

export function termsOfKept({ workspace, conversation, heritage, made_by }: KeptCheckpoint): RigAudience {
  return { workspace, conversation, openedBy: heritage.hands[0] ?? made_by, spec: heritage.spec };
}

interface Sources {
  store: EventStore;
  worktreeRoots: readonly string[];
  /** The live tokens, as they were last read. Each request reads them as it is authenticated. */
  tokens: () => readonly TokenInfo[];
}

/** Who sees and who reaches each rig, live or long gone. */
export class RigAccess {
  private readonly firstEvents = new Map<string, StoredEvent>();

  constructor(private readonly sources: Sources) {}

  sees(caller: Principal, rig: RigAudience): boolean {
    return sees(caller, rig, this.holdsGrants);
  }

  reaches(caller: Principal, rig: RigAudience): boolean {
    return reaches(caller, rig, this.holdsGrants);
  }

  /** For a rig that the caller sees. */
  requireReach(caller: Principal, rig: RigAudience): void {
    if (!this.reaches(caller, rig)) throw forbidden(NOT_REACHED);
  }

  /** Whether the ports and files of `lender` are open to `rig`, which is of the same conversation. */
  lends(lender: RigAudience, rig: RigAudience): boolean {
    const { openedBy } = rig;
    if (lender.spec.private && !(rig.spec.private && personOf(openedBy) === personOf(lender.openedBy))) return false;
    if (!rig.spec.opened_by_outsider || sameAuthor(openedBy, lender.openedBy)) return true;
    return this.sources.tokens().some((token) => sameAuthor(authorOf(token), openedBy) && this.reaches(token, lender));
  }

  /** Throws unless the caller sees that rig. */
  async firstEvent(caller: Principal, id: string): Promise<StoredEvent> {
    const [first] = await this.sources.store.readStream(rigStream(id), 0, 1);
    if (!first || !this.seesOpening(caller, first)) throw noSuchRig(id);
    return first;
  }

  /** An event of no rig is for those who read the audit log. */
  async seesEvent(caller: Principal, event: Scope & { rig: string | null }): Promise<boolean> {
    if (!canSee(caller, event)) return false;
    if (event.rig === null) return may(caller, 'read_audit');
    if (may(caller, 'see_all_rigs')) return true;
    const first = await this.remembered(event.rig);
    return first !== undefined && this.seesOpening(caller, first);
  }

  /** A rig whose first event is damaged may have been private. */
  private seesOpening(caller: Principal, first: StoredEvent): boolean {
    if (!isFirstEvent(first)) return may(caller, 'see_all_rigs') && canSee(caller, first);
    const { workspace, conversation, by, data } = first;
    return this.sees(caller, { workspace, conversation, openedBy: by, spec: data });
  }

  private async remembered(id: string): Promise<StoredEvent | undefined> {
    const first = this.firstEvents.get(id) ?? (await this.sources.store.readStream(rigStream(id), 0, 1))[0];
    if (this.firstEvents.size >= REMEMBERED_RIGS) this.firstEvents.clear();
    if (first) this.firstEvents.set(id, first);
    return first;
  }

  private readonly holdsGrants: HoldsGrants = (caller, rig) => {
    const { worktree, local_worktree } = rig.spec;
    const ports = [rig.spec, ...grantingTokens(rig, this.sources.tokens())].flatMap(({ host_ports }) => host_ports);
    return (
      ports.every((port) => caller.host_ports.includes(port)) &&
      (local_worktree === null || local_worktree === caller.local_worktree) &&
      (worktree === null || isGrantedFolder(caller, worktree, this.sources.worktreeRoots))
    );
  };
}
