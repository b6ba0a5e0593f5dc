import { Access } from '../actors/access/access.js';
import { Admission } from '../actors/capacity/admission.js';
import { Chokepoint } from '../actors/rig/chokepoint.js';
import { Clipboards } from '../actors/workspace/clipboards.js';
import { endDamagedRigs } from '../actors/rig/end-damaged-rigs.js';
import { type ClockRecords, Expiry } from '../actors/host/expiry.js';
import { KeptCheckpoints } from '../actors/snapshots/kept-checkpoints.js';
import { StoredRescues } from '../actors/rescues/stored-rescues.js';
import type { LiveRig } from '../actors/rig/live-rig.js';
import { MemoryBudget } from '../actors/capacity/memory-budget.js';
import { Masks } from '../actors/workspace/masks.js';
import { Meter } from '../actors/capacity/meter.js';
import type { Peers } from '../actors/cluster/peers.js';
import { Policies } from '../actors/actions/policies.js';
import { Pool } from '../actors/capacity/pool.js';
import type { HostReport } from '../actors/host/machine.js';
import { Reaper } from '../actors/capacity/reaper.js';
import { RecordingArchive } from '../actors/recording/recording-archive.js';
import type { Rescue } from '../actors/rescues/rescue.js';
import { Retention } from '../actors/recording/retention.js';
import type { Rig } from '../actors/rig/rig.js';
import { Sealer } from '../actors/audit/sealer.js';
import { Snapshots } from '../actors/snapshots/snapshots.js';
import { type Core, Supervisor } from '../actors/rig/supervisor.js';
import { ActivityWatch } from '../actors/capacity/activity-watch.js';
import { Workspaces } from '../actors/workspace/workspaces.js';
import { type ProjectionStore, lastEventAt } from '../events/store/store.js';
import { type AuditIndex, AuditLog } from '../projections/audit-log.js';
import { idleDeadlines } from '../projections/idle-deadlines.js';
import { lruOrder } from '../projections/lru-order.js';
import { Projector } from '../projections/projector.js';
import { rescueList } from '../projections/rescue-list.js';
import { rigInfoOf } from '../projections/rig-info.js';
import { rigList } from '../projections/rig-list.js';
import { tokenDirectory } from '../projections/token-directory.js';
import { workspaceList } from '../projections/workspace-list.js';
import { describeOutcome } from '../protocol/rescues.js';
import { Admin } from './capacity/admin.js';
import { Asks } from './asks/asks.js';
import { Credentials } from './workspace/credentials.js';
import { Egress } from './egress/egress.js';
import { Checkpoints } from './snapshots/checkpoints.js';
import { Forks } from './snapshots/forks.js';
import { Forwarding } from './ports/forwarding.js';
import { History } from './audit/history.js';
import { Hosts } from './cluster/hosts.js';
import { PeerCalls } from './cluster/peer-calls.js';
import { Placement } from './cluster/placement.js';
import { HostLocator } from './cluster/host-locator.js';
import { CustomImages } from './images/images.js';
import { familyOf, openedRigs } from './rig/opened-rigs.js';
import { Opener } from './rig/opener.js';
import type { PluginHost, PluginSet } from '../plugin-host/loaded-plugin.js';
import { Plugins, type Replacements } from '../plugin-host/plugins.js';
import { noteReload } from './reload/record-reload.js';
import { type ProviderSetup, ProviderSignIns } from './access/provider-sign-ins.js';
import { FollowedActions } from './reload/followed-actions.js';
import { AdoptedActions } from './reload/adopted-actions.js';
import type { Predecessor } from './reload/predecessor.js';
import { Replays } from './recording/replays.js';
import { Rescues } from './rescues/rescues.js';
import { RigAccess } from './access/rig-access.js';
import type { RigPolicy } from './rig/rig-policy.js';
import { Rigs } from './rig/rigs.js';
import type { Service } from './service.js';
import { Sessions } from './access/sessions.js';
import { SignIns } from './access/sign-ins.js';
import { startUpkeep } from './upkeep.js';

/** How far the reaper may lag behind the log. */
const REAPER_LAG_MS = 100;

interface ServiceParts {
  core: Core;
  projections: ProjectionStore;
  auditIndex: AuditIndex;
  clockRecords: ClockRecords;
  host: HostReport;
  peers: Peers;
  policy: RigPolicy;
  oidc?: ProviderSetup;
  /** The replaced servers whose callers still wait for actions. */
  predecessors?: readonly Predecessor[];
  plugins: { set: PluginSet; host: PluginHost; warn(message: string): void; replace?: Replacements };
}

/** Connects actors to projections, and picks up the rigs that the last server left. */
export async function startService(given: ServiceParts): Promise<Service> {
  const { projections, auditIndex, host, policy } = given;
  const masks = new Masks();
  const core = { ...given.core, store: masks.guard(given.core.store) };
  const { store, clock, log, networks, lease } = core;
  const rigProjector = new Projector(rigList, store, projections);
  const tokenProjector = new Projector(tokenDirectory, store, projections);
  const workspaceProjector = new Projector(workspaceList, store, projections);
  const rescueProjector = new Projector(rescueList, store, projections);
  const auditLog = new AuditLog(store, auditIndex);
  const unfinished = (): Promise<readonly Rig[]> => rigProjector.read();

  const expiry = new Expiry(clock, given.clockRecords, await lastEventAt(store));
  const access = new Access(store, clock, () => tokenProjector.read());
  const { worktreeRoots } = policy;
  const rigAccess = new RigAccess({ store, worktreeRoots, tokens: () => access.liveIn(tokenProjector.latest) });
  const workspaces = new Workspaces(core, () => workspaceProjector.read());
  const hosts = new Hosts(core, workspaces);
  const calls: PeerCalls = new PeerCalls(lease, given.peers, {
    open: ({ caller, request, among }) => opener.open(caller, request, among),
    offers: () => host.offers(),
    usage: ({ caller }) => admin.rigUsage(caller),
    imageTasks: async ({ workspace }) => images.tasks.list(workspace),
    hasImageTask: async ({ id }) => images.tasks.has(id),
  });
  const ownRigs = async (): Promise<Rig[]> => (await unfinished()).filter(({ id }) => supervisor.get(id));
  const lives = (): LiveRig[] => supervisor.all();
  const egress: Egress = new Egress({ networks, workspaces, access, lives });
  const retention = new Retention(core.blobs, policy.recording, { clock, log, expiry });
  const archive = new RecordingArchive(store, core.blobs, masks, policy.recording.rigBytes, (bytes) =>
    retention.stored(bytes),
  );
  const held = (): Rig[] => lives().map(({ rig }) => rig);
  const pool = new Pool(policy.pool, core, {
    freeBytes: () => held().reduce((left, { spec }) => left - spec.memory_bytes, policy.memoryBudgetBytes),
    anyBooting: () => held().some(({ state }) => state === 'booting'),
  });
  const kept: KeptCheckpoints = new KeptCheckpoints(workspaces, { clock, log, expiry }, () => snapshots.sweep());
  const snapshots = new Snapshots({
    store: core.snapshots,
    clock,
    log,
    budgetBytes: policy.snapshotBudgetBytes,
    rigs: held,
    kept: async () => (await kept.all()).map(({ snapshot }) => snapshot),
  });
  const images: CustomImages = new CustomImages({
    core,
    workspaces,
    defaultBackend: policy.defaultBackend,
    rigs: held,
    pool,
    calls,
    completionParts: () => ({ admission, chokepoint, recorded: policy.recording.enabled }),
  });
  const allRescues = (): Promise<readonly Rescue[]> => rescueProjector.read();
  const rescuing = { files: core.rescueFiles, policy: policy.rescue, hostId: lease.id };
  const storedRescues: StoredRescues = new StoredRescues({
    ...rescuing,
    store,
    workspaces,
    expiry,
    clock,
    log,
    all: allRescues,
    isRunning: (id) => supervisor.knows(id),
  });
  const supervisor: Supervisor = new Supervisor(core, {
    rescue: {
      ...rescuing,
      review: (discarded) => storedRescues.review(discarded),
      accessOf: (caller, rig) => rescues.accessOf(caller, rig),
      notesFor: (rig) => rescues.notesFor(rig),
    },
    archive,
    pool,
    lends: (lender, rig) => rigAccess.lends(lender, rig),
    tidy: () => Promise.all([snapshots.sweep(), plugins.tidy()]),
    imageFor: (rig, recipe, report) => images.imageFor(rig, recipe, report),
    openNetwork: (tenant) =>
      networks.open({ ...tenant, reach: () => egress.reachOf(tenant.mailbox.rig), credentials: workspaces }),
  });
  const activityWatch = new ActivityWatch(core, lives);
  const reaper = new Reaper(supervisor, core, activityWatch, async () => idleDeadlines(await ownRigs()));
  const evictable = async (): Promise<Rig[]> => lruOrder(await ownRigs(), clock.now());
  const budget = new MemoryBudget(policy.memoryBudgetBytes, supervisor, evictable, activityWatch);
  const admission = new Admission(core, supervisor, pool, budget);
  const clipboards = new Clipboards(workspaces, clock);
  const chokepoint = new Chokepoint(clipboards, new Policies(given.plugins.set.hooks, clock, rigInfoOf), clock);
  const rescues = new Rescues({
    access: rigAccess,
    core,
    supervisor,
    policies: chokepoint.policies,
    workspaces,
    kept: storedRescues,
    all: allRescues,
    worktreeRoots,
  });
  const rigs = new Rigs(core, supervisor, chokepoint, rescues, rigAccess, unfinished);
  const replays = new Replays(store, archive, supervisor, rigs, rigAccess);
  const parts = { core, rigs, chokepoint, admission, snapshots, workspaces, policy, access: rigAccess };
  const forks = new Forks(parts);
  const opener = new Opener({ ...parts, egress, rigs: held });
  const signIns = new SignIns(core.vault, clock);
  const sessions = new Sessions(access, signIns, core);
  const serverParts = { ...given.plugins, core, projections, supervisor, chokepoint, sessions, expiry };
  const plugins: Plugins = new Plugins(given.plugins.set, serverParts, given.plugins.replace);
  const sealer = new Sealer(core);
  const adoptedActions = new AdoptedActions({ chokepoint, supervisor, rigs, sessions, log }, given.predecessors ?? []);

  let recovered = false;
  const unlisten = lease.onBeat((beat) => {
    // A sign-out is in no stream.
    const work = beat ? [...beat.declared.map((id) => hosts.noteLost(id)), sessions.review()] : [];
    if (recovered) work.push(supervisor.review(beat?.leases));
    Promise.all(work).catch((err: unknown) => log.error({ err }, 'The rigs could not be checked against their leases'));
  });
  await lease.join();
  await masks.learn(workspaces);
  await endDamagedRigs(await unfinished(), core);
  await supervisor.recover(unfinished, expiry.setBetweenRunsMs, (live) => adoptedActions.resumedIn(live));
  recovered = true;
  // Whatever drove these ended with the last server.
  for (const { rig, mailbox } of lives()) if (rig.spec.image?.completing) await mailbox.send({ type: 'ShutDown' });
  adoptedActions.resumeAll();
  const stopUpkeep = startUpkeep(core, {
    follow() {
      reaper.wakeBy(clock.now() + REAPER_LAG_MS);
      activityWatch.review();
      sealer.soon();
      pool.refillSoon();
    },
    catchUp: () => Promise.all([tokenProjector.read(), workspaceProjector.read(), allRescues(), auditLog.catchUp()]),
    reviews: [
      { read: () => tokenProjector.read(), review: () => Promise.all([sessions.review(), egress.review()]) },
      {
        read: () => workspaceProjector.read(),
        review: () => Promise.all([masks.learn(workspaces), egress.review(), kept.review()]),
      },
    ],
  });
  const unwatch = networks.onChange(() => {
    egress.review().catch((err: unknown) => log.error({ err }, 'New settings were not applied to open connections'));
  });
  const stopFollowingClock = clock.onJump(() => {
    expiry.save();
    reaper.reviewAll();
  });
  retention.sweep();
  await kept.review();
  await storedRescues.sweep();
  const meter = new Meter(core, supervisor);
  const { memoryBudgetBytes } = policy;
  const admin = new Admin({
    access: rigAccess,
    host,
    devices: core.devices,
    meter,
    lives,
    workspaces,
    pool,
    snapshots,
    calls,
    hostName: core.lease.card.name,
    memoryBudgetBytes,
  });

  return {
    surfaces: [...core.surfaces.values()].map(({ definition }) => definition),
    opener: new Placement({ ...parts, opener, calls }),
    hosts,
    hostLocator: new HostLocator({ core, supervisor, rigs: rigProjector, kept, rescues }),
    calls,
    rigs,
    rescues,
    forks,
    checkpoints: new Checkpoints({ ...parts, forks, kept, lives, unfinished }),
    egress,
    asks: new Asks(rigs, egress),
    credentials: new Credentials(workspaces, egress, masks),
    forwarding: new Forwarding(rigs),
    devCertificate: () => networks.devCertificate(),
    history: new History(store, auditLog, rigAccess),
    access,
    sessions,
    signIns,
    providerSignIns: new ProviderSignIns(given.oidc, { core, access, signIns, sessions, egress }),
    clipboards,
    replays,
    admin,
    images,
    plugins,
    noteReload: (caller, next) => noteReload({ workspaces, images, plugins, rigs: held }, caller, next),
    opened: (caller, query) => openedRigs({ auditLog, replays, access: rigAccess }, caller, query),
    family: (caller, id) => familyOf({ auditLog, replays, access: rigAccess }, caller, id),
    held,
    hasWork: () => supervisor.all().length > 0 || images.tasks.busy,
    actions: new FollowedActions(rigs, chokepoint.underWay),
    adoptedActions,
    underWay: chokepoint.underWay,
    async stop(rigs = 'close') {
      plugins.stop();
      stopUpkeep();
      unwatch();
      stopFollowingClock();
      reaper.stop();
      activityWatch.stop();
      meter.stop();
      core.imageStore.stop();
      await retention.stop();
      await admission.stop();
      await Promise.all([kept.stop(), pool.stop()]);
      const closing = rigs === 'close' ? lives() : [];
      await (rigs === 'close' ? supervisor.closeAll() : supervisor.handOver());
      for (const { rig } of closing) {
        const outcome = describeOutcome(rigInfoOf(rig));
        if (outcome) given.plugins.warn(`Rig ${rig.id} is closed. ${outcome}`);
      }
      await storedRescues.stop();
      await sealer.now();
      expiry.save();
      unlisten();
      await (rigs === 'close' ? lease.leave() : lease.stop());
    },
  };
}
