import { quotaNamed } from '../actors/capacity/quotas.js';
import { isOfKind } from '../actors/snapshots/heritage.js';
import { emptyWorkspace, type Workspace } from '../actors/workspace/workspaces.js';
import { type Damage, mayHaveBeen } from '../events/store/damage.js';
import type { StoredEvent } from '../events/store/store.js';
import { WORKSPACE_STREAM_PREFIX, type WorkspaceEvent } from '../events/streams.js';
import { personOf } from '../protocol/principal.js';
import type { Projection } from './projector.js';

/** Whatever it may have taken away stays away. A secret or a login that it removed has no value in the vault. */
function changeByDamage({ allow, conversations, kept }: Workspace, event: Damage): Partial<Workspace> {
  const unsets = mayHaveBeen(event, 'StartingPointSet', 'StartingPointUnset', 'CheckpointReleased');
  return {
    allow: mayHaveBeen(event, 'WorkspaceRulesSet') ? [] : allow,
    conversations: mayHaveBeen(event, 'ConversationRulesSet') ? [] : conversations,
    kept: unsets ? kept.map((each) => ({ ...each, starting_point: false })) : kept,
  };
}

function changeOf(workspace: Workspace, event: StoredEvent<WorkspaceEvent | Damage>): Partial<Workspace> {
  switch (event.type) {
    case 'EventDamaged':
      return changeByDamage(workspace, event);
    case 'WorkspaceRulesSet':
      return event.data;
    case 'BridgeInstalled':
    case 'ServerReloaded':
    case 'HostLost':
    case 'RescueFound':
    case 'RescueCarriedBack':
    case 'RescueRemoved':
      return {};
    case 'HostDrained':
    case 'HostResumed': {
      const others = workspace.drained.filter((id) => id !== event.data.host_id);
      return { drained: event.type === 'HostDrained' ? [...others, event.data.host_id] : others };
    }
    case 'ConversationRulesSet': {
      const conversations = workspace.conversations.filter(({ id }) => id !== event.conversation);
      const old = workspace.conversations.find(({ id }) => id === event.conversation);
      const { allow, asked } = event.data;
      const grants = [
        ...(old?.grants.filter(({ rule }) => allow.includes(rule)) ?? []),
        ...allow.filter((rule) => !old?.allow.includes(rule)).map((rule) => ({ rule, person: personOf(event.by) })),
        ...(asked?.allow.map((rule) => ({ rule, person: asked.person })) ?? []),
      ];
      if (allow.length > 0) conversations.push({ id: event.conversation ?? '', allow, grants });
      return { conversations };
    }
    case 'ClipboardChosen': {
      const others = workspace.clipboards.filter(({ person }) => person !== event.by.name);
      return { clipboards: [...others, { person: event.by.name, choices: event.data }] };
    }
    case 'QuotaSet':
    case 'QuotaRemoved': {
      const others = workspace.quotas.filter((each) => each !== quotaNamed(workspace.quotas, event.data.name));
      return { quotas: event.type === 'QuotaSet' ? [...others, event.data] : others };
    }
    case 'SecretSet':
    case 'SecretRemoved': {
      const others = workspace.secrets.filter(({ name }) => name !== event.data.name);
      return { secrets: event.type === 'SecretSet' ? [...others, event.data] : others };
    }
    case 'ImageAdded':
    case 'ImageRemoved': {
      const old = workspace.images.find(({ name }) => name === event.data.name);
      const others = workspace.images.filter((image) => image !== old);
      if (event.type === 'ImageRemoved') return { images: others };
      return { images: [...others, { ...event.data, added_at: event.at, used_for: old?.used_for ?? [] }] };
    }
    case 'ImageChosen': {
      const { kind, name } = event.data;
      const images = workspace.images.map((image) => ({
        ...image,
        used_for: [...image.used_for.filter((each) => each !== kind), ...(image.name === name ? [kind] : [])],
      }));
      return { images };
    }
    case 'CheckpointKept':
    case 'CheckpointReleased': {
      const old = workspace.kept.find(({ checkpoint_id }) => checkpoint_id === event.data.checkpoint_id);
      const others = workspace.kept.filter((each) => each !== old);
      if (event.type === 'CheckpointReleased') return { kept: others };
      const { by: kept_by, conversation } = event;
      const starting_point = old?.starting_point ?? false;
      return { kept: [...others, { ...event.data, workspace: workspace.name, conversation, kept_by, starting_point }] };
    }
    case 'StartingPointSet':
    case 'StartingPointUnset': {
      const chosen = workspace.kept.find(({ checkpoint_id }) => checkpoint_id === event.data.checkpoint_id);
      const kept = workspace.kept.map((each) =>
        chosen && isOfKind(each, chosen.heritage.spec)
          ? { ...each, starting_point: each === chosen && event.type === 'StartingPointSet' }
          : each,
      );
      return { kept };
    }
    case 'RegistryLoggedIn':
    case 'RegistryLoggedOut': {
      const others = workspace.registries.filter(({ registry }) => registry !== event.data.registry);
      return { registries: event.type === 'RegistryLoggedIn' ? [...others, event.data] : others };
    }
    case 'ForgeLoggedIn':
    case 'ForgeLoggedOut': {
      const { forge, person } = event.data;
      const others = workspace.logins.filter((login) => login.forge !== forge || login.person !== person);
      return { logins: event.type === 'ForgeLoggedIn' ? [...others, event.data] : others };
    }
  }
}

export const workspaceList: Projection<readonly Workspace[]> = {
  name: 'workspace-list.6',
  initial: [],
  apply(workspaces, event) {
    if (!event.stream.startsWith(WORKSPACE_STREAM_PREFIX)) return workspaces;
    const before = workspaces.find(({ name }) => name === event.workspace) ?? emptyWorkspace(event.workspace);
    const after = { ...before, ...changeOf(before, event as StoredEvent<WorkspaceEvent>), version: event.version };
    return [...workspaces.filter((each) => each !== before), after];
  },
};
