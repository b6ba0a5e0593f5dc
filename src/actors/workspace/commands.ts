import type { WorkspaceEvent } from '../../events/streams.js';
import { quotaDeciders } from '../capacity/decide.js';
import { clusterDeciders } from '../cluster/decide.js';
import { type CommandOf, deciderOf } from '../commands.js';
import { workspaceEgressDeciders } from '../egress/decide.js';
import { workspaceGitDeciders } from '../git/decide.js';
import { imageDeciders } from '../images/decide.js';
import { workspaceRescueDeciders } from '../rescues/decide.js';
import { workspaceSnapshotDeciders } from '../snapshots/decide.js';
import { workspaceOwnDeciders } from './decide.js';
import type { Workspace } from './evolve.js';

const DECIDERS = {
  ...workspaceOwnDeciders,
  ...workspaceEgressDeciders,
  ...workspaceGitDeciders,
  ...quotaDeciders,
  ...imageDeciders,
  ...workspaceSnapshotDeciders,
  ...workspaceRescueDeciders,
  ...clusterDeciders,
};

/** All that a workspace takes. */
export type WorkspaceCommand = CommandOf<typeof DECIDERS>;

export const decideForWorkspace = deciderOf<Workspace, WorkspaceEvent[], typeof DECIDERS>(DECIDERS);
