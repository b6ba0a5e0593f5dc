import { emptyWorkspace, evolveWorkspace, type Workspace } from '../actors/workspace/evolve.js';
import { WORKSPACE_STREAM_PREFIX } from '../events/streams.js';
import type { Projection } from './projector.js';

export const workspaceList: Projection<readonly Workspace[]> = {
  name: 'workspace-list.8',
  initial: [],
  apply(workspaces, event) {
    if (!event.stream.startsWith(WORKSPACE_STREAM_PREFIX)) return workspaces;
    const before = workspaces.find(({ name }) => name === event.workspace) ?? emptyWorkspace(event.workspace);
    return [...workspaces.filter((each) => each !== before), evolveWorkspace(before, event)];
  },
};
