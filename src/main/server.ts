import { mkdirSync, realpathSync, rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { Logger } from 'pino';
import { HostLease } from '../actors/cluster/host-lease.js';
import { Metrics } from '../adapters/host/metrics.js';
import { packageFile } from '../adapters/host/package-files.js';
import { systemClock } from '../adapters/host/system-clock.js';
import { HostNetworks } from '../adapters/network/host-networks.js';
import { PeerChannel } from '../adapters/peers/peer-channel.js';
import { rescueFolders } from '../adapters/rescues/rescue-folders.js';
import { buildApp } from '../api/app.js';
import { Handover } from '../api/handover.js';
import { Rigyard } from '../client/rigyard.js';
import { reportingDamage } from '../events/store/damage-report.js';
import type { Link } from '../protocol/link.js';
import { describeFinding, type PluginDescription } from '../protocol/plugins.js';
import type { Replacements } from '../plugin-host/plugins.js';
import type { Predecessor } from '../service/reload/predecessor.js';
import { startService } from '../service/start-service.js';
import { carrierOf, openBlobs } from './blobs.js';
import { clockRecordsOf } from '../home/clock-records.js';
import { IdleWatch } from './idle-watch.js';
import { LiveGateSettings } from '../home/settings/gate-settings.js';
import { cardOf } from '../home/host-identity.js';
import { hostReport } from './host-report.js';
import { machineKinds } from './machine-kinds.js';
import { backendsOf, devicesOf, imagesOf, imageStoreOf, snapshotsOf } from './backends.js';
import { providerSetupOf } from './oidc.js';
import { inHome, type Places } from '../home/places.js';
import { portRecordsOf } from '../home/port-records.js';
import { pluginHost } from './plugin-host.js';
import { refusalOf, type Setup } from '../plugin-host/loading/set-up.js';
import { writePrivateFile } from '../home/private-file.js';
import { Retirement } from './retirement.js';
import { loadSecretKey } from '../home/secret-key.js';
import type { ServerFile } from '../home/server-file.js';
import { openStorage } from './storage.js';
import { VERSION } from './version.js';
import type { LoggedWarnings } from './warnings.js';

export interface ServerOptions {
  places: Places;
  setup: Setup;
  log: Logger;
  logged: LoggedWarnings;
  /** What its connections arrive on, and the process that holds that. */
  listener: { host: string; url: string; pid: number };
  onDemand: boolean;
  rebuild?: boolean;
  /** Readies a successor, and has it take over if `approve` does not throw. */
  replace(approve: (next: PluginDescription[]) => Promise<void>): Promise<void>;
  services?: Replacements;
  predecessors?: readonly Predecessor[];
}

export interface RunningServer {
  accept(socket: Socket): void;
  /** Starts the plugins, and from then on answers everyone. With `strict`, a policy that fails to start is thrown. */
  open(strict: boolean): Promise<void>;
  /** Resolves once it has had no rig and no caller for a moment. */
  unneeded(): Promise<void>;
  /** Closes every rig. */
  stop(): Promise<void>;
  /** Leaves the rigs and the store to the next server. Gives whether callers remain. If none do, the process must end. */
  leave(): Promise<boolean>;
  /** After it has left: takes the link from each server that follows it. */
  meetSuccessor(link: Link): void;
  /** Resolves when its last caller has gone. The process must then end. */
  relayed(): Promise<void>;
}

/** Wires adapters to ports, and serves. The caller holds the home's lock. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { places, setup, log } = options;
  const { settings } = setup;
  const { host, url, pid } = options.listener;
  for (const finding of setup.findings) options.logged.add(describeFinding(finding));
  const secretKey = loadSecretKey(places);
  const storage = await openStorage(places, settings.store, secretKey, (message) => log.warn(message));
  if (options.rebuild) await storage.dropProjections();
  mkdirSync(places.cache, { recursive: true });

  const { claims, vault, projections, auditIndex } = storage;
  const meters = new Metrics();
  const blobs = await openBlobs(places, settings.blobs);
  const lease = new HostLease(storage.roster, cardOf(places, settings, { ...options, sharesBlobs: blobs.shared }), log);
  const peers = new PeerChannel(lease, secretKey, (message) => log.warn(message));
  const images = imagesOf(places, settings);
  const gate = new LiveGateSettings(places, settings.gate, (message) => log.warn(message));
  const { http_port, https_port } = settings.ports;
  const [firstKind] = machineKinds(settings);
  const networks = new HostNetworks({
    vault,
    clock: systemClock,
    log,
    gate,
    forges: settings.forges,
    consolePort: settings.server.port,
    serverUrl: url,
    portRecords: portRecordsOf(places),
    domainPorts: {
      http: http_port === undefined ? [80, 7080, 0] : [http_port],
      https: https_port === undefined ? [443, 7443, 0] : [https_port],
    },
    runsElsewhere: (rig) => claims.get(rig).then((held) => held?.lostBy === null && held.host !== lease.id),
    aptSources: async () => (firstKind ? images.aptSources(firstKind.image) : []),
  });
  const { enabled, max_age, max_size, rig_size } = settings.recording;
  const backends = backendsOf(images, places, settings);
  const devices = devicesOf(places, settings, (message) => log.warn(message));
  const service = await startService({
    core: {
      store: meters.watch(reportingDamage(storage.store, (message) => log.warn(message))),
      blobs,
      snapshots: snapshotsOf(places),
      carrier: blobs.shared ? carrierOf(places, settings.blobs, lease.id) : undefined,
      rescueFiles: rescueFolders(inHome(places, 'rescues')),
      claims,
      lease,
      vault,
      networks,
      imageStore: imageStoreOf(images, places, settings),
      clock: systemClock,
      log,
      privateFolders: [places.home, places.cache].map((folder) => realpathSync(folder)),
      backends,
      devices,
      surfaces: settings.surfaces,
    },
    projections,
    auditIndex,
    clockRecords: clockRecordsOf(places),
    peers,
    predecessors: options.predecessors,
    host: hostReport({ lease, settings, host, logged: options.logged, images, backends, devices }),
    oidc: providerSetupOf(settings.oidc, secretKey),
    plugins: {
      set: setup,
      host: pluginHost(places, url),
      warn: (message) => log.warn(message),
      replace: options.services,
    },
    policy: {
      memoryBudgetBytes: settings.rigs.memory_budget,
      defaultBackend: settings.rigs.backend,
      allowedBackends: settings.rigs.allowed_backends,
      worktreeRoots: settings.rigs.worktree_roots,
      forwardPorts: settings.ports.forward,
      snapshotBudgetBytes: settings.snapshots.disk_budget,
      stepsEnabled: settings.snapshots.steps,
      lastingLifetimeMs: settings.rigs.lasting_lifetime,
      // A server that no one asked for is about to leave.
      pool: { size: options.onDemand ? 0 : settings.pool.size, idleMs: settings.pool.idle },
      recording: { enabled, maxAgeMs: max_age, maxBytes: max_size, rigBytes: rig_size },
      rescue: { maxAgeMs: settings.rescue.max_age, maxBytes: settings.rescue.max_size, everyMs: settings.rescue.every },
    },
  });
  networks.sweep();

  const { hosts, origins, public_url: publicUrl } = settings.server;
  const allowed = {
    hosts: [...hosts, host.toLowerCase(), ...(publicUrl ? [new URL(publicUrl).hostname] : [])],
    origins: [...origins, ...(publicUrl ? [publicUrl] : [])],
  };
  const consoleFolder = packageFile('dist/console');
  const handover = new Handover();
  const retirement = new Retirement(service, handover);
  let opened = (): void => {};
  const app = await buildApp(service, {
    allowed,
    publicUrl,
    consoleFolder,
    log,
    version: VERSION,
    handover,
    peers,
    meters,
    opened: new Promise((resolve) => (opened = resolve)),
    yard: (token, name) => new Rigyard({ url, token, host: name }),
    async reload(caller) {
      let names: string[] = [];
      await options.replace(async (next) => {
        await retirement.awaitTiedWork();
        await service.noteReload(caller, next);
        names = next.map(({ name }) => name);
        handover.begin();
      });
      return names;
    },
  });
  const idleWatch = new IdleWatch(app.server, service.hasWork);
  peers.serve(app.server);
  handover.watch(app.server);
  await app.ready();
  // It has no socket of its own, and tracks its connections only from this event on.
  app.server.emit('listening');

  let watch: Disposable | undefined;
  /** An owner's token that is revoked is replaced, so the owner is never shut out. */
  const publish = async (): Promise<void> => {
    watch?.[Symbol.dispose]();
    const token = await service.access.ownerToken(secretKey);
    const file: ServerFile = { url, token, pid, on_demand: options.onDemand };
    writePrivateFile(inHome(places, 'server'), `${JSON.stringify(file, null, 2)}\n`);
    watch = service.sessions.watch(await service.sessions.ofToken(token), () =>
      publish().catch((err: unknown) => log.error({ err }, "The owner's new token was not written")),
    );
  };

  return {
    accept(socket) {
      app.server.emit('connection', Object.assign(socket, { allowHalfOpen: true }).setNoDelay(true));
      socket.resume();
    },
    async open(strict) {
      await service.plugins.start();
      const failed = setup.plugins.filter(({ monitor, description }) => monitor.failedToStart && description.policy);
      const findings = failed.map(({ monitor }) => ({
        plugin: monitor.name,
        message: `This policy fails in ${monitor.read().faults[0]?.message}`,
      }));
      if (strict && failed.length > 0) throw refusalOf(findings);
      await publish();
      opened();
      service.adoptedActions.open();
    },
    unneeded: () => idleWatch.ended(),
    async stop() {
      watch?.[Symbol.dispose]();
      rmSync(inHome(places, 'server'), { force: true });
      await service.stop();
      await idleWatch.answered(() => service.adoptedActions.isReplying);
      await app.close();
      app.server.closeAllConnections();
      gate[Symbol.dispose]();
      await networks.stop();
      peers.stop();
      await storage.close();
    },
    async leave() {
      watch?.[Symbol.dispose]();
      await retirement.handOver();
      if (!retirement.hasCallers) return false;
      gate[Symbol.dispose]();
      // Whatever else was under way finds its store closed, which is no fault.
      log.level = 'silent';
      await storage.close();
      return true;
    },
    meetSuccessor: (link) => service.actions.meetSuccessor(link),
    relayed: () => retirement.relayed(),
  };
}
