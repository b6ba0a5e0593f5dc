// What the host and the guest say to each other about a rig's project folder. Paths are from that folder's top,
// unless a field says otherwise. `file-state.ts` explains states.

/** Rises when the guest's code for a project changes, so that a machine which was saved earlier gets the new code. */
export const PROJECT_CODE_VERSION = 3;

/** What the guest does with its project. `guest/project/main.ts` says what each takes. */
export const PROJECT_STEPS = [
  'version',
  'clear',
  'clone',
  'unpack',
  'read_base',
  'keep_originals',
  'write_base',
  'inspect',
  'stage',
  'install',
  'take_saved',
  'follow',
  'look',
  'archive',
  'carried',
] as const;
export type ProjectStep = (typeof PROJECT_STEPS)[number];

/** The host's stamp spares it reading a file that has not changed. */
export type BaseFile = [path: string, state: string, stamp: string];

/** A repository as the rig was last given it. */
export interface BaseRepository {
  path: string;
  head: string | null;
  branch: string | null;
  /** Each ref that the host has been seen to have, as `ID NAME`. */
  refs: string[];
  /** The paths, from its own top, where the base is not what `head` has. */
  differs: string[];
  /** The ids of what the host had staged. */
  staged: string[];
  /** The filters that the host's git has for it, by name. */
  filters: string[];
}

/** What host and rig last agreed on. The guest keeps it, so that any server or client can sync. */
export interface Base {
  format: 2;
  files: BaseFile[];
  repositories: BaseRepository[];
  /** Where the guest keeps the contents of base files that no commit holds, by id. A merge needs them. */
  originals: Record<string, [file: string, offset: number, bytes: number]>;
}

/** Of a larger file, the contents that it had are not kept, so it is replaced whole or not at all. */
export const MAX_ORIGINAL_BYTES = 32 * 1024 ** 2;

/** A path that the rig has changed since the base. Null stands for no file. */
export interface FileChange {
  path: string;
  before: string | null;
  after: string | null;
  /** Its states at earlier carry-backs, latest first. The host may have taken one. */
  earlier?: string[];
  /** Its repository's `uncommitted` and `pending` account for it. */
  in_repository?: true;
}

/** A path from a repository's top, and its `MODE ID` there, or null for none. */
export type TreeEdit = [path: string, entry: string | null];

/** One of the rig's own changes that it has not committed, as git stores both sides. */
export interface PendingChange {
  path: string;
  from: string | null;
  to: string | null;
  /** The rig's commits change the path too, so `from` is as they left it. */
  committed: boolean;
  /** No diff can be made of it. */
  opaque?: true;
}

export interface RepositoryWork {
  path: string;
  format: 'sha1' | 'sha256';
  /** The host did not give it to the rig. */
  is_new: boolean;
  given: string | null;
  head: string | null;
  branch: string | null;
  /** Those that the host did not have, by their names below `refs/`. Stashes and linked worktrees are among them. */
  refs: [name: string, id: string][];
  /** Where its history is cut off. */
  shallow: string[];
  /** These two are edits to `head`. `staged` is empty unless the index holds what no file does. */
  uncommitted: TreeEdit[];
  staged: TreeEdit[];
  pending: PendingChange[];
  /** The archive's members that, joined, are its pack; and those that are objects of Git LFS. */
  pack: number[];
  lfs: number[];
}

export const LEFT_REASONS = ['ignored', 'special', 'unreadable', 'too_large', 'no_time', 'git_failed'] as const;
export interface LeftInRig {
  path: string;
  why: (typeof LEFT_REASONS)[number];
}

/**
 * A rig's work travels, and is stored, as a tar. Its members have numbers for names: files' contents, which are found by
 * their ids, and pieces of packs. The last member, `work.json`, is this.
 */
export interface Work {
  format: 1;
  /** A fingerprint of the work. Null if there is none. */
  mark: string | null;
  files: FileChange[];
  /** Files that an earlier carry-back offered, and that the rig has since put back as they were. */
  taken_back?: FileChange[];
  repositories: RepositoryWork[];
  left: LeftInRig[];
}

export const WORK_MEMBER = 'work.json';

export interface ArchiveRequest {
  max_bytes: number;
  /** After this long, the guest names what remains in place of sending it. */
  within_ms?: number;
  /** For showing: no history, and no large file. */
  files_only?: boolean;
  /** With the commits that the host gave, too. */
  whole_history?: boolean;
}

/** What a sync is to do to one path, if the rig still has it as `expected`. */
export interface Installation {
  path: string;
  expected: string | null;
  state: string | null;
  /** It replaces the rig's own work, of which a copy is kept. */
  overwrites: boolean;
}

/** A path as it has just been saved on the host. A regular file comes with its bytes. */
export interface SavedFile {
  path: string;
  state: string | null;
  mode?: number;
  base64?: string;
}

export interface FollowRequest {
  path: string;
  from: Pick<BaseRepository, 'head' | 'branch'>;
  to: { head: string; branch: string | null };
  /** The host's is a partial clone, so the pack may lack objects. */
  partial: boolean;
}

/** The rig is at the host's commit, on its branch or on one that the rig chose; or it has commits of its own. */
export const FOLLOWED = ['followed', 'own_branch', 'apart', 'ahead', 'failed'] as const;
export type Followed = (typeof FOLLOWED)[number];
