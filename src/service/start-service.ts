import { Meter } from '../actors/capacity/meter.js';
import type { HostReport } from '../actors/host/machine.js';
import { openForwardsOf } from '../actors/ports/decide.js';
import { type AuditIndex, AuditLog } from '../projections/audit-log.js';
import type { PluginDescription } from '../protocol/plugins.js';
import type { Principal } from '../protocol/principal.js';
import { type ProviderSetup, ProviderSignIns } from './access/provider-sign-ins.js';
import { Asks } from './asks/asks.js';
import { History } from './audit/history.js';
import { Admin } from './capacity/admin.js';
import { HostLocator } from './cluster/host-locator.js';
import { Hosts } from './cluster/hosts.js';
import { Moves } from './cluster/moves.js';
import { peerAnswerer } from './cluster/peer-calls.js';
import { Placement } from './cluster/placement.js';
import { type ActorParts, createActors } from './create-actors.js';
import { ForgeLogins } from './git/forge-logins.js';
import { CustomImages } from './images/images.js';
import { Lasting } from './lasting/lasting.js';
import { Forwarding } from './ports/forwarding.js';
import { Replays } from './recording/replays.js';
import { AdoptedActions } from './reload/adopted-actions.js';
import { FollowedActions } from './reload/followed-actions.js';
import type { Predecessor } from './reload/predecessor.js';
import { noteReload } from './reload/record-reload.js';
import { familyOf, type OpenedQuery, openedRigs } from './rig/opened-rigs.js';
import { Opener } from './rig/opener.js';
import { Rigs } from './rig/rigs.js';
import { runServer } from './run-server.js';
import { Checkpoints } from './snapshots/checkpoints.js';
import { Copies } from './snapshots/copies.js';
import { Forks } from './snapshots/forks.js';
import { Secrets } from './workspace/secrets.js';

interface ServiceParts extends ActorParts {
  auditIndex: AuditIndex;
  host: HostReport;
  oidc?: ProviderSetup;
  /** The replaced servers whose callers still wait for actions. */
  predecessors?: readonly Predecessor[];
}

/** All that REST, WebSockets and plugins' routes may use. */
export type Service = Awaited<ReturnType<typeof startService>>;

/** Builds the services on top of the actors, and takes up the rigs that the last server left. */
export async function startService(given: ServiceParts) {
  const actors = await createActors(given);
  const { core, projectors, lives, rigAccess, workspaces, chokepoint, rescues, egress, sessions, plugins } = actors;
  const { store, lease } = core;
  const { host } = given;
  const auditLog = new AuditLog(store, given.auditIndex);
  const hosts = new Hosts(core, workspaces, actors.unfinished);
  const rigs = new Rigs(actors);
  const parts = { ...actors, rigs };
  const opener = new Opener(parts);
  const copies = new Copies(parts);
  const forks = new Forks({ ...parts, copies });
  const images = new CustomImages(parts);
  const replays = new Replays(parts);
  const adoptedActions = new AdoptedActions({ ...parts, log: core.log }, given.predecessors ?? []);
  const moves = new Moves(actors);
  const stop = await runServer({
    ...actors,
    auditLog,
    hosts,
    moves,
    adoptedActions,
    warn: (message) => given.plugins.warn(message),
  });
  const applyCredentials = (): Promise<unknown> => Promise.all([core.masks.learn(actors.credentials), egress.review()]);
  const meter = new Meter(core, lives);
  const admin = new Admin({ ...parts, host, meter });

  return {
    surfaces: [...core.surfaces.values()].map(({ definition }) => definition),
    opener: new Placement({ ...parts, opener }),
    hosts,
    hostLocator: new HostLocator({ ...parts, rigs: projectors.rigs }),
    answerPeer: peerAnswerer(lease, {
      open: ({ caller, request, among }) => opener.open(caller, request, among),
      wantedFiles: (call) => moves.wantedFiles(call),
      receiveSnapshots: (call) => moves.receiveSnapshots(call),
      takeUpRig: (call) => moves.takeUpRig(call),
      offers: () => host.offers(),
      usage: ({ caller }) => admin.rigUsage(caller),
      imageTasks: async ({ workspace }) => images.tasks.list(workspace),
      hasImageTask: async ({ id }) => images.tasks.has(id),
    }),
    rigs,
    lasting: new Lasting(parts),
    rescues,
    forks,
    checkpoints: new Checkpoints({ ...parts, forks, copies }),
    egress,
    asks: new Asks(rigs, egress),
    secrets: new Secrets(actors.credentials, applyCredentials),
    forgeLogins: new ForgeLogins(actors.credentials, applyCredentials),
    forwarding: new Forwarding(rigs),
    devCertificate: () => core.networks.devCertificate(),
    history: new History(store, auditLog, rigAccess),
    access: actors.access,
    sessions,
    signIns: actors.signIns,
    providerSignIns: new ProviderSignIns(given.oidc, actors),
    clipboards: actors.clipboards,
    replays,
    admin,
    images,
    plugins,
    /** Records that the server is about to be reloaded with those plugins, or throws why it cannot be now. */
    noteReload: (caller: Principal, next: readonly PluginDescription[]) =>
      noteReload({ ...actors, images }, caller, next),
    opened: (caller: Principal, query: OpenedQuery) =>
      openedRigs({ auditLog, replays, access: rigAccess }, caller, query),
    family: (caller: Principal, id: string) => familyOf({ auditLog, replays, access: rigAccess }, caller, id),
    held: () => lives.rigs(),
    /** A hibernated rig needs a server only for the ports that wake it. */
    hasWork: () =>
      lives.rigs().some((rig) => rig.state !== 'hibernated' || openForwardsOf(rig).length > 0) || images.tasks.busy,
    actions: new FollowedActions(rigs, chokepoint.underWay),
    adoptedActions,
    underWay: chokepoint.underWay,
    /** Closes or hibernates every rig or, for a reload, leaves them to the next server. */
    stop(mode: 'close' | 'leave' = 'close') {
      meter.stop();
      return stop(mode);
    },
  };
}
