import type { z } from 'zod';
import type { StoredRescue } from '../../events/rescues.js';
import type { Scope } from '../../events/store/store.js';
import { authorOf, personOf, type Principal, sameAuthor } from '../../protocol/principal.js';
import type { RescueInfo, RescueReason, savedWork } from '../../protocol/rescues.js';
import { may } from '../../protocol/rights.js';
import { isoTime } from '../../protocol/units.js';
import { canReplay, canSee } from '../access/permissions.js';
import type { Rig } from '../rig/rig.js';

/** A rig's work, kept in the home of the host that ran it. */
export type Rescue = StoredRescue & Scope & { stored_at: string; carried: boolean };

/** A live rig's work as it was last saved. No event names it until it becomes a rescue. */
export type Draft = z.infer<typeof savedWork> & { mark: string; file: string };

export interface RescuePolicy {
  maxAgeMs: number;
  /** The most that one person and their agents may keep. */
  maxBytes: number;
  /** How often a live rig's work is saved. */
  everyMs: number;
}

/** Keeps rigs' work in files: for each rig its rescues, and at most one draft. */
export interface RescueFiles {
  /** Durable before it resolves, and leaves nothing if it fails. Returns the new file's name. */
  write<T>(
    rig: string,
    fill: (write: (bytes: Buffer) => Promise<void>) => Promise<T>,
  ): Promise<{ file: string; bytes: number; result: T }>;
  /** Undefined if it is gone. */
  read(rig: string, file: string): Promise<AsyncIterable<Buffer> | undefined>;
  /** Safe to repeat. */
  remove(rig: string, file: string): Promise<void>;
  draftOf(rig: string): Promise<Draft | undefined>;
  setDraft(rig: string, draft: Draft | undefined): Promise<void>;
  /** The ids of the rigs that have any file. */
  rigs(): Promise<string[]>;
  /** Removes the rig's draft, and all of its files except these. */
  keepOnly(rig: string, files: readonly string[]): Promise<void>;
}

export interface RescueTerms {
  reason: RescueReason;
  expiresAt: number;
  hostId: string;
}

/** What a draft is stored as when it becomes the rig's next rescue. */
export function rescueFrom(
  rig: Rig,
  { mark: _mark, ...draft }: Draft,
  { reason, expiresAt, hostId }: RescueTerms,
): StoredRescue {
  const { surface, slot, worktree, local_worktree } = rig.spec;
  return {
    ...draft,
    rescue_id: `${rig.id}-${rig.rescues.count + 1}`,
    rig: rig.id,
    reason,
    surface,
    slot,
    opened_by: rig.openedBy,
    private: rig.spec.private,
    worktree,
    local_worktree,
    expires_at: isoTime(expiresAt),
    host_id: hostId,
  };
}

export function rescueInfoOf({
  rescue_id,
  host_id: _host,
  file: _file,
  stored_at: _storedAt,
  ...info
}: Rescue): RescueInfo {
  return { id: rescue_id, ...info };
}

type Folders = { worktree: string | null; local_worktree?: string | null };

export function isOnFolderOf(rescue: Rescue, { worktree, local_worktree = null }: Folders): boolean {
  return (
    (worktree !== null && worktree === rescue.worktree) ||
    (local_worktree !== null && local_worktree === rescue.local_worktree)
  );
}

/**
 * A rescue holds a project's files. So it is open to whoever may see its rig's recording, and to the agents of the same
 * person that work on the same folder or in the same conversation; if its rig was private, the folder is not enough.
 * `own` are the live rigs that the caller has opened.
 */
export function canOpenRescue(caller: Principal, rescue: Rescue, own: readonly Rig[]): boolean {
  if (!may(caller, 'read_files')) return false;
  if (caller.kind === 'person') return canSee(caller, rescue) && canReplay(caller, rescue.opened_by);
  if (caller.workspace !== rescue.workspace || caller.person !== personOf(rescue.opened_by)) return false;
  if (canSee(caller, rescue) && sameAuthor(rescue.opened_by, authorOf(caller))) return true;
  if (caller.conversation !== null && caller.conversation === rescue.conversation) return true;
  if (rescue.private) return false;
  return (
    isOnFolderOf(rescue, caller) ||
    // The server cannot check a rig's folder on another host, so that does not count. Nor does a borrowed folder.
    own.some(({ spec }) => !spec.folder_lent_by && isOnFolderOf(rescue, { worktree: spec.worktree }))
  );
}
