import { Access } from '../actors/access.js';
import { Admission } from '../actors/admission.js';
import { Chokepoint } from '../actors/chokepoint.js';
import { Clipboards } from '../actors/clipboards.js';
import { endDamagedRigs } from '../actors/end-damaged-rigs.js';
import { type ClockRecords, Expiry } from '../actors/expiry.js';
import { KeptCheckpoints } from '../actors/kept-checkpoints.js';
import { KeptRescues } from '../actors/kept-rescues.js';
import type { LiveRig } from '../actors/live-rig.js';
import { MemoryBudget } from '../actors/memory-budget.js';
import { Masks } from '../actors/masks.js';
import { Meter } from '../actors/meter.js';
import type { Peers } from '../actors/peers.js';
import { Policies } from '../actors/policies.js';
import { Pool } from '../actors/pool.js';
import type { HostReport } from '../actors/ports.js';
import { Reaper } from '../actors/reaper.js';
import { RecordingArchive } from '../actors/recording-archive.js';
import type { Rescue } from '../actors/rescue.js';
import { Retention } from '../actors/retention.js';
import type { Rig } from '../actors/rig.js';
import { Sealer } from '../actors/sealer.js';
import { Snapshots } from '../actors/snapshots.js';
import { type Core, Supervisor } from '../actors/supervisor.js';
import { WorkWatch } from '../actors/work-watch.js';
import { Workspaces } from '../actors/workspaces.js';
import { type CheckpointStore, lastEventAt } from '../events/store.js';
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
import { Admin } from './admin.js';
import { Asks } from './asks.js';
import { Credentials } from './credentials.js';
import { Egress } from './egress.js';
import { Checkpoints } from './forks/checkpoints.js';
import { Forks } from './forks/forks.js';
import { Forwarding } from './forwarding.js';
import { History } from './history.js';
import { Hosts } from './hosts/hosts.js';
import { PeerCalls } from './hosts/peer-calls.js';
import { Placement } from './hosts/placement.js';
import { Whereabouts } from './hosts/whereabouts.js';
import { CustomImages } from './images/images.js';
import { familyOf, openedRigs } from './opened-rigs.js';
import { Opener } from './opener.js';
import type { PluginHost, PluginSet } from './plugins/loaded-plugin.js';
import { Plugins, type Replacements } from './plugins/plugins.js';
import { noteReload } from './plugins/reload.js';
import { type ProviderSetup, ProviderSignIns } from './provider-sign-ins.js';
import { FollowedActions } from './reload/followed-actions.js';
import { Inheritance } from './reload/inheritance.js';
import type { Predecessor } from './reload/predecessor.js';
import { Replays } from './replays.js';
import { Rescues } from './rescues.js';
import { RigAccess } from './rig-access.js';
import type { RigPolicy } from './rig-policy.js';
import { Rigs } from './rigs.js';
import type { Service } from './service.js';
import { Sessions } from './sessions.js';
import { SignIns } from './sign-ins.js';
import { startUpkeep } from './upkeep.js';

/** How far the reaper may lag behind the log. */
const REAPER_LAG_MS = 100;

interface ServiceParts {
  core: Core;
  checkpoints: CheckpointStore;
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
  const { checkpoints, auditIndex, host, policy } = given;
  const masks = new Masks();
  const core = { ...given.core, store: masks.guard(given.core.store) };
  const { store, clock, log, networks, membership } = core;
  const rigProjector = new Projector(rigList, store, checkpoints);
  const tokenProjector = new Projector(tokenDirectory, store, checkpoints);
  const workspaceProjector = new Projector(workspaceList, store, checkpoints);
  const rescueProjector = new Projector(rescueList, store, checkpoints);
  const auditLog = new AuditLog(store, auditIndex);
  const unfinished = (): Promise<readonly Rig[]> => rigProjector.read();

  const expiry = new Expiry(clock, given.clockRecords, await lastEventAt(store));
  const access = new Access(store, clock, () => tokenProjector.read());
  const { worktreeRoots } = policy;
  const rigAccess = new RigAccess({ store, worktreeRoots, tokens: () => access.liveIn(tokenProjector.latest) });
  const workspaces = new Workspaces(core, () => workspaceProjector.read());
  const hosts = new Hosts(core, workspaces);
  const calls: PeerCalls = new PeerCalls(membership, given.peers, {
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
    workshop: () => ({ admission, chokepoint, recorded: policy.recording.enabled }),
  });
  const allRescues = (): Promise<readonly Rescue[]> => rescueProjector.read();
  const rescuing = { files: core.rescueFiles, policy: policy.rescue, hostId: membership.id };
  const keptRescues: KeptRescues = new KeptRescues({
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
      review: (discarded) => keptRescues.review(discarded),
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
  const workWatch = new WorkWatch(core, lives);
  const reaper = new Reaper(supervisor, core, workWatch, async () => idleDeadlines(await ownRigs()));
  const evictable = async (): Promise<Rig[]> => lruOrder(await ownRigs(), clock.now());
  const budget = new MemoryBudget(policy.memoryBudgetBytes, supervisor, evictable, workWatch);
  const admission = new Admission(core, supervisor, pool, budget);
  const clipboards = new Clipboards(workspaces, clock);
  const chokepoint = new Chokepoint(clipboards, new Policies(given.plugins.set.hooks, clock, rigInfoOf), clock);
  const rescues = new Rescues({
    access: rigAccess,
    core,
    supervisor,
    policies: chokepoint.policies,
    workspaces,
    kept: keptRescues,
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
  const workings = { ...given.plugins, core, checkpoints, supervisor, chokepoint, sessions, expiry };
  const plugins: Plugins = new Plugins(given.plugins.set, workings, given.plugins.replace);
  const sealer = new Sealer(core);
  const inheritance = new Inheritance({ chokepoint, supervisor, rigs, sessions, log }, given.predecessors ?? []);

  let recovered = false;
  const unlisten = membership.onBeat((beat) => {
    // A sign-out is in no stream.
    const work = beat ? [...beat.declared.map((id) => hosts.noteLost(id)), sessions.review()] : [];
    if (recovered) work.push(supervisor.review(beat?.leases));
    Promise.all(work).catch((err: unknown) => log.error({ err }, 'The rigs could not be checked against their leases'));
  });
  await membership.join();
  await masks.learn(workspaces);
  await endDamagedRigs(await unfinished(), core);
  await supervisor.recover(unfinished, expiry.setBetweenRunsMs, (live) => inheritance.resumedIn(live));
  recovered = true;
  // Whatever drove these ended with the last server.
  for (const { rig, mailbox } of lives()) if (rig.spec.image?.completing) await mailbox.send({ type: 'ShutDown' });
  inheritance.resumeAll();
  const stopUpkeep = startUpkeep(core, {
    follow() {
      reaper.wakeBy(clock.now() + REAPER_LAG_MS);
      workWatch.review();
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
  await keptRescues.sweep();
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
    hostName: core.membership.card.name,
    memoryBudgetBytes,
  });

  return {
    surfaces: [...core.surfaces.values()].map(({ definition }) => definition),
    opener: new Placement({ ...parts, opener, calls }),
    hosts,
    whereabouts: new Whereabouts({ core, supervisor, rigs: rigProjector, kept, rescues }),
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
    inheritance,
    underWay: chokepoint.underWay,
    async stop(rigs = 'close') {
      plugins.stop();
      stopUpkeep();
      unwatch();
      stopFollowingClock();
      reaper.stop();
      workWatch.stop();
      meter.stop();
      core.shelf.stop();
      await retention.stop();
      await admission.stop();
      await Promise.all([kept.stop(), pool.stop()]);
      const closing = rigs === 'close' ? lives() : [];
      await (rigs === 'close' ? supervisor.closeAll() : supervisor.handOver());
      for (const { rig } of closing) {
        const outcome = describeOutcome(rigInfoOf(rig));
        if (outcome) given.plugins.warn(`Rig ${rig.id} is closed. ${outcome}`);
      }
      await keptRescues.stop();
      await sealer.now();
      expiry.save();
      unlisten();
      await (rigs === 'close' ? membership.leave() : membership.stop());
    },
  };
}
