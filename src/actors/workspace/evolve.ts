import type { WorkspaceFact } from '../../events/facts.js';
import type { StoredEvent } from '../../events/store/store.js';
import { type ClipboardChoices, DEFAULT_CLIPBOARD } from '../../protocol/clipboard.js';
import { personOf } from '../../protocol/principal.js';
import { evolveQuotas, NO_QUOTAS, type QuotasState } from '../capacity/evolve.js';
import { type ClusterState, evolveCluster, NO_DRAINED_HOSTS } from '../cluster/evolve.js';
import { evolveWorkspaceEgress, NO_SHARED_RULES, type WorkspaceEgressState } from '../egress/evolve.js';
import { evolveWorkspaceGit, NO_FORGE_LOGINS, type WorkspaceGitState } from '../git/evolve.js';
import { evolveImages, type ImagesState, NO_IMAGES } from '../images/evolve.js';
import { evolveWorkspaceSnapshots, NO_KEPT_CHECKPOINTS, type WorkspaceSnapshotsState } from '../snapshots/evolve.js';
import { isSameSecret, type StoredSecret } from './rig-secrets.js';

/** What applies to all the rigs of a workspace. */
export interface Workspace
  extends WorkspaceEgressState,
    WorkspaceGitState,
    QuotasState,
    ImagesState,
    WorkspaceSnapshotsState,
    ClusterState {
  name: string;
  version: number;
  /** Its own, and those that are bound to one of its rigs. */
  secrets: StoredSecret[];
  clipboards: { person: string; choices: ClipboardChoices }[];
}

/** Each feature folds its own part of a workspace, and returns only the fields that the event changes. */
const FEATURES: ((workspace: Workspace, event: WorkspaceFact) => Partial<Workspace> | undefined)[] = [
  evolveSecretsAndClipboards,
  evolveWorkspaceEgress,
  evolveWorkspaceGit,
  evolveQuotas,
  evolveImages,
  evolveWorkspaceSnapshots,
  evolveCluster,
];

export function emptyWorkspace(name: string): Workspace {
  return {
    name,
    version: 0,
    secrets: [],
    clipboards: [],
    ...NO_SHARED_RULES,
    ...NO_FORGE_LOGINS,
    ...NO_QUOTAS,
    ...NO_IMAGES,
    ...NO_KEPT_CHECKPOINTS,
    ...NO_DRAINED_HOSTS,
  };
}

export function evolveWorkspace(before: Workspace, event: StoredEvent): Workspace {
  const workspace = { ...before, version: event.version };
  for (const evolveFeature of FEATURES) Object.assign(workspace, evolveFeature(before, event as WorkspaceFact));
  return workspace;
}

export function clipboardOf({ clipboards }: Workspace, person: string): ClipboardChoices {
  return clipboards.find((each) => each.person === person)?.choices ?? DEFAULT_CLIPBOARD;
}

/** A damaged event needs no case here: a secret that it removed has no value in the vault. */
function evolveSecretsAndClipboards(
  { secrets, clipboards }: Workspace,
  event: WorkspaceFact,
): Partial<Workspace> | undefined {
  switch (event.type) {
    case 'SecretSet':
    case 'SecretRemoved': {
      const others = secrets.filter((each) => !isSameSecret(each, event.data));
      if (event.type === 'SecretRemoved') return { secrets: others };
      return { secrets: [...others, { ...event.data, person: personOf(event.by) }] };
    }
    case 'ClipboardChosen': {
      const others = clipboards.filter(({ person }) => person !== event.by.name);
      return { clipboards: [...others, { person: event.by.name, choices: event.data }] };
    }
  }
}
