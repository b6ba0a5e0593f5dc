// What a look at the project finds.
import type { BaseRepository, FileChange, RepositoryWork, TreeEdit } from '../../src/protocol/project.js';

/** What a repository's git folder holds. */
export interface RepositoryState extends Pick<RepositoryWork, 'path' | 'format' | 'head' | 'branch' | 'shallow'> {
  /** Where its objects and refs are. */
  commonFolder: string;
  /** By their names below `refs/`. */
  refs: [name: string, id: string][];
  /** Where the index differs from the head. */
  staged: TreeEdit[];
  /** Something of it lies where no change is noticed. */
  unwatched: boolean;
}

/** A repository, with only those of its refs and staged files that are the rig's own. */
export interface Changed extends RepositoryState {
  given: BaseRepository | undefined;
  /** The commits that its remotes have. */
  upstream: string[];
  hasWork: boolean;
}

/** The rig's work, without its contents. */
export interface Found {
  files: FileChange[];
  repositories: Changed[];
  /** The repositories that git cannot read. */
  failed: string[];
  mark: string | null;
}
