import { z } from 'zod';
import { quota } from '../protocol/admin.js';
import { clipboardChoices } from '../protocol/clipboard.js';
import { loginInfo, secretInfo } from '../protocol/credentials.js';
import { addedImage, registryLogin } from '../protocol/images.js';
import { author } from '../protocol/principal.js';
import { LATER_RESCUE_EVENTS } from './rescue-events.js';
import { origin, RIG_EVENTS } from './rig-events.js';

const allow = z.array(z.string());

/** All that a rig hands down. */
const heritage = origin.pick({ rig: true, agent_opened: true, hands: true }).extend({
  family: origin.shape.family.unwrap(),
  spec: RIG_EVENTS.RigRequested.omit({
    slot: true,
    origin: true,
    expires_at: true,
    recorded: true,
    replaces: true,
    evicted: true,
  }),
});
export type Heritage = z.infer<typeof heritage>;

const host = z.object({ host_id: z.string(), name: z.string() });

const checkpoint = z.object({ checkpoint_id: z.string(), name: z.string() });

/** What applies to all of a workspace's rigs. Each has one stream of these. Values and tokens are in the vault. */
export const WORKSPACE_EVENTS = {
  WorkspaceRulesSet: z.object({ allow }),
  /** For the conversation that the event is scoped to. */
  ConversationRulesSet: z.object({ allow }),
  SecretSet: secretInfo,
  SecretRemoved: secretInfo.pick({ name: true }),
  ForgeLoggedIn: loginInfo,
  ForgeLoggedOut: loginInfo.omit({ username: true }),
  QuotaSet: quota,
  QuotaRemoved: quota.pick({ name: true }),
  /** It takes the place of any image of that name. The imported desktop is the default workspace's, and serves all. */
  ImageAdded: addedImage,
  ImageRemoved: addedImage.pick({ name: true }),
  /** With no name, rigs of that kind get Rigyard's own image again. */
  ImageChosen: z.object({ kind: z.string(), name: z.string().nullable() }),
  /** Scoped to its rig's conversation. A second one for the same checkpoint takes the place of the first. */
  CheckpointKept: checkpoint.extend({
    snapshot: z.string(),
    bytes: z.number(),
    version: z.number(),
    made_by: author,
    made_at: z.string(),
    expires_at: z.string(),
    heritage,
  }),
  CheckpointReleased: checkpoint.extend({ reason: z.enum(['requested', 'expired']) }),
  /** In place of any other of the same surface and engine. */
  StartingPointSet: checkpoint,
  StartingPointUnset: checkpoint,
  ...LATER_RESCUE_EVENTS,
  RegistryLoggedIn: registryLogin,
  RegistryLoggedOut: registryLogin.pick({ registry: true }),
  /** For the whole server. */
  BridgeInstalled: z.object({ surface: z.string(), sha256: z.string() }),
  ServerReloaded: z.object({ plugins: z.array(z.string()) }),
  HostDrained: host,
  HostResumed: host,
  /** The database had not heard from it for a whole lease. */
  HostLost: host,
  /** By the person whose choices they are. */
  ClipboardChosen: clipboardChoices,
};

type Type = keyof typeof WORKSPACE_EVENTS;
export type WorkspaceData<T extends Type> = z.infer<(typeof WORKSPACE_EVENTS)[T]>;
export type WorkspaceEvent = { [T in Type]: { type: T; data: WorkspaceData<T> } }[Type];

export const WORKSPACE_STREAM_PREFIX = 'workspace:';
