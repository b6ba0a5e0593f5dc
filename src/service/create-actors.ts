import { Access } from '../actors/access/access.js';
import { liveTokens } from '../actors/access/evolve.js';
import { phoneRefusal } from '../actors/access/host-confirmation.js';
import { folderGuard } from '../actors/actions/folder-guard.js';
import { Policies } from '../actors/actions/policies.js';
import { ActivityWatch } from '../actors/capacity/activity-watch.js';
import { Admission } from '../actors/capacity/admission.js';
import { MemoryBudget } from '../actors/capacity/memory-budget.js';
import { Pool } from '../actors/capacity/pool.js';
import { Reaper } from '../actors/capacity/reaper.js';
import type { Peers } from '../actors/cluster/peers.js';
import type { Core } from '../actors/core.js';
import { type ClockRecords, Expiry } from '../actors/host/expiry.js';
import { RecordingArchive } from '../actors/recording/recording-archive.js';
import { Retention } from '../actors/recording/retention.js';
import type { Rescue } from '../actors/rescues/rescue.js';
import { StoredRescues } from '../actors/rescues/stored-rescues.js';
import { Chokepoint } from '../actors/rig/chokepoint.js';
import { Launcher } from '../actors/rig/launcher.js';
import { LiveRigs } from '../actors/rig/live-rigs.js';
import { OpeningEnv } from '../actors/rig/opening-env.js';
import type { Rig } from '../actors/rig/rig.js';
import { KeptCheckpoints } from '../actors/snapshots/kept-checkpoints.js';
import { Snapshots } from '../actors/snapshots/snapshots.js';
import { Clipboards } from '../actors/workspace/clipboards.js';
import { CredentialVault } from '../actors/workspace/credential-vault.js';
import { Masks } from '../actors/workspace/masks.js';
import { Workspaces } from '../actors/workspace/workspaces.js';
import { lastEventAt, type ProjectionStore } from '../events/store/store.js';
import type { PluginHost, PluginSet } from '../plugin-host/loaded-plugin.js';
import { Plugins, type Replacements } from '../plugin-host/plugins.js';
import { idleDeadlines } from '../projections/idle-deadlines.js';
import { lruOrder } from '../projections/lru-order.js';
import { Projector } from '../projections/projector.js';
import { rescueList } from '../projections/rescue-list.js';
import { rigInfoOf } from '../projections/rig-info.js';
import { rigList } from '../projections/rig-list.js';
import { tokenDirectory } from '../projections/token-directory.js';
import { workspaceList } from '../projections/workspace-list.js';
import { RigAccess } from './access/rig-access.js';
import { Sessions } from './access/sessions.js';
import { SignIns } from './access/sign-ins.js';
import { PeerCalls } from './cluster/peer-calls.js';
import { Egress } from './egress/egress.js';
import { BootImages } from './images/boot-images.js';
import { RegistryLogins } from './images/registry-logins.js';
import { Rescues } from './rescues/rescues.js';
import type { RigPolicy } from './rig/rig-policy.js';

export interface ActorParts {
  core: Omit<Core, 'masks'>;
  projections: ProjectionStore;
  clockRecords: ClockRecords;
  peers: Peers;
  policy: RigPolicy;
  plugins: { set: PluginSet; host: PluginHost; warn(message: string): void; replace?: Replacements };
}

export type Actors = Awaited<ReturnType<typeof createActors>>;

/** Builds all that a rig needs in order to run. Each part is given only parts that were built before it. */
export async function createActors(given: ActorParts) {
  const { projections, policy } = given;
  const { worktreeRoots } = policy;
  const masks = new Masks();
  const core = { ...given.core, masks, store: masks.guard(given.core.store) };
  const { store, clock, log, networks, lease } = core;
  const projectors = {
    rigs: new Projector(rigList, store, projections),
    tokens: new Projector(tokenDirectory, store, projections),
    workspaces: new Projector(workspaceList, store, projections),
    rescues: new Projector(rescueList, store, projections),
  };
  const expiry = new Expiry(clock, given.clockRecords, await lastEventAt(store));
  /** The rigs of all hosts that are not yet over. */
  const unfinished = (): Promise<readonly Rig[]> => projectors.rigs.read();
  const lives = new LiveRigs(core);

  const access = new Access(core, () => projectors.tokens.read());
  const rigAccess = new RigAccess({
    store,
    worktreeRoots,
    tokens: () => liveTokens(projectors.tokens.latest, clock.now()),
  });
  const signIns = new SignIns(core.vault, clock);
  const sessions = new Sessions(access, signIns, core);

  const workspaces = new Workspaces(core, () => projectors.workspaces.read());
  const credentials = new CredentialVault(core.vault, workspaces);
  const egress = new Egress({ networks, workspaces, access, lives, clock });
  const clipboards = new Clipboards(workspaces, clock);
  const policies = new Policies(given.plugins.set.hooks, clock, rigInfoOf);
  const chokepoint = new Chokepoint([phoneRefusal, clipboards.guard, folderGuard], policies, clock);
  const serverParts = { ...given.plugins, core, projections, lives, underWay: chokepoint.underWay, sessions, expiry };
  const plugins = new Plugins(given.plugins.set, serverParts, given.plugins.replace);

  const retention = new Retention(core.blobs, policy.recording, { clock, log, expiry });
  const archive = new RecordingArchive(store, core.blobs, masks, policy.recording.rigBytes, (bytes) =>
    retention.stored(bytes),
  );
  const snapshots = new Snapshots({
    store: core.snapshots,
    clock,
    log,
    budgetBytes: policy.snapshotBudgetBytes,
    lives,
    workspaces,
    hosted: async () =>
      (await unfinished()).filter(({ spec, state }) => state === 'hibernated' && spec.host.id === lease.id),
  });
  const kept = new KeptCheckpoints(workspaces, { clock, log, expiry }, snapshots);
  const rescuing = { files: core.rescueFiles, policy: policy.rescue, hostId: lease.id };
  const all = (): Promise<readonly Rescue[]> => projectors.rescues.read();
  const storedRescues = new StoredRescues({ ...rescuing, store, workspaces, expiry, clock, log, all, lives });
  const rescues = new Rescues({
    access: rigAccess,
    core,
    lives,
    policies,
    workspaces,
    stored: storedRescues,
    all,
    worktreeRoots,
  });

  const ownRigs = async (): Promise<Rig[]> => (await unfinished()).filter(({ id }) => lives.get(id));
  const activityWatch = new ActivityWatch(core, lives);
  const reaper = new Reaper(lives, core, activityWatch, async () => idleDeadlines(await ownRigs()));
  const evictable = async (): Promise<Rig[]> => lruOrder(await ownRigs(), clock.now());
  const pool = new Pool(policy.pool, core, {
    freeBytes: () => lives.all().reduce((left, { memory }) => left - memory.bytes, policy.memoryBudgetBytes),
    anyBooting: () => lives.rigs().some(({ state }) => state === 'booting'),
  });
  const admission = new Admission(
    core,
    lives,
    pool,
    new MemoryBudget(policy.memoryBudgetBytes, lives, evictable, activityWatch),
  );

  const openingEnv = new OpeningEnv(core.vault);
  const removeUnusedSecrets = (): Promise<void> =>
    credentials
      .removeUnused(unfinished)
      .catch((err: unknown) => log.error({ err }, 'The secrets of a closed rig were not removed'));
  const launcherFor = (images: BootImages): Launcher =>
    new Launcher({
      core,
      lives,
      archive,
      pool,
      images,
      openingEnv,
      snapshots,
      stepsEnabled: policy.stepsEnabled,
      readmit: async (live) => admission.readmit(live, (await workspaces.get(live.rig.workspace)).quotas),
      rescue: {
        ...rescuing,
        review: (discarded) => storedRescues.review(discarded),
        accessOf: (caller, rig) => rescues.accessOf(caller, rig),
        notesFor: (rig) => rescues.notesFor(rig),
      },
      lends: (lender, rig) => rigAccess.lends(lender, rig),
      tidy: () => Promise.all([snapshots.sweep(), plugins.tidy(), removeUnusedSecrets()]),
      openNetwork: (rig, neighbour) =>
        networks.open({
          ...rig,
          neighbour,
          credentials,
          reach: () => egress.reachOf(rig.current()),
          signInAgent: () => sessions.ofAgentIn(rig.current()),
        }),
    });
  // Tools are added to a custom image in a rig of that image as it is. Such a rig needs no other, so it has its own launcher.
  const logins = new RegistryLogins(core, workspaces);
  const completion = {
    admission,
    chokepoint,
    launcher: launcherFor(new BootImages(core, logins)),
    recorded: policy.recording.enabled,
  };
  const bootImages = new BootImages(core, logins, completion);

  return {
    core,
    policy,
    projectors,
    unfinished,
    calls: new PeerCalls(lease, given.peers),
    expiry,
    lives,
    access,
    rigAccess,
    signIns,
    sessions,
    workspaces,
    credentials,
    egress,
    clipboards,
    chokepoint,
    plugins,
    retention,
    archive,
    snapshots,
    kept,
    storedRescues,
    rescues,
    activityWatch,
    reaper,
    pool,
    admission,
    logins,
    openingEnv,
    bootImages,
    launcher: launcherFor(bootImages),
  };
}
