import { mkdirSync, realpathSync, rmSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import type { Logger } from 'pino';
import { choose } from '../actors/supervisor.js';
import { folderBlobs } from '../adapters/blobs/folder-blobs.js';
import { packageFile } from '../adapters/host/package-files.js';
import { systemClock } from '../adapters/host/system-clock.js';
import { HostNetworks } from '../adapters/network/host-networks.js';
import { sqliteAuditIndex } from '../adapters/sqlite/audit-index.js';
import { sqliteCheckpoints } from '../adapters/sqlite/checkpoints.js';
import { sqliteClaims } from '../adapters/sqlite/claims.js';
import { dropProjections, openDatabase } from '../adapters/sqlite/database.js';
import { sqliteEventStore } from '../adapters/sqlite/event-store.js';
import { sqliteVault } from '../adapters/sqlite/vault.js';
import { buildApp } from '../api/app.js';
import { imageOf } from '../plugin/surface.js';
import { errnoOf, messageOf, RigyardError } from '../protocol/errors.js';
import { startService } from '../service/service.js';
import { Demand } from './demand.js';
import { LiveGateSettings } from './gate-settings.js';
import { hostReport } from './host-report.js';
import { backendsOf, devicesOf, imagesOf, shelfOf, snapshotsOf } from './machinery.js';
import { inHome, type Places } from './places.js';
import { writePrivateFile } from './private-file.js';
import { loadSecretKey } from './secret-key.js';
import type { ServerFile } from './server-file.js';
import type { Settings } from './settings.js';
import { VERSION } from './version.js';
import type { LoggedWarnings } from './warnings.js';

export interface ServerOptions {
  places: Places;
  settings: Settings;
  log: Logger;
  logged: LoggedWarnings;
  host: string;
  port: number;
  onDemand: boolean;
  rebuild?: boolean;
}

export interface RunningServer {
  url: string;
  /** Resolves once it has had no rig and no caller for a moment. */
  unneeded(): Promise<void>;
  /** Closes every rig. */
  stop(): Promise<void>;
}

function urlOf({ address, family, port }: AddressInfo): string {
  const local = { '0.0.0.0': '127.0.0.1', '::': '::1' }[address] ?? address;
  return `http://${family === 'IPv6' ? `[${local}]` : local}:${port}`;
}

/** Wires adapters to ports, and serves. The caller holds the home's lock. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { places, settings, log, host, port } = options;
  const secretKey = loadSecretKey(places);
  const db = openDatabase(inHome(places, 'store'));
  if (options.rebuild) dropProjections(db);
  mkdirSync(places.cache, { recursive: true });

  const store = sqliteEventStore(db);
  const vault = sqliteVault(db, secretKey);
  const images = imagesOf(places, settings);
  const gate = new LiveGateSettings(places, settings.gate, (message) => log.warn(message));
  const { http_port, https_port } = settings.ports;
  const networks = new HostNetworks({
    vault,
    clock: systemClock,
    log,
    gate,
    forges: settings.forges,
    consolePort: settings.server.port,
    domainPorts: {
      http: http_port === undefined ? [80, 7080, 0] : [http_port],
      https: https_port === undefined ? [443, 7443, 0] : [https_port],
    },
    aptSources: () => images.aptSources(imageOf(choose(settings.surfaces, 'surface', 'terminal'))),
  });
  const { enabled, max_age, max_size, rig_size } = settings.recording;
  const backends = backendsOf(images, places, settings);
  const devices = devicesOf(places, settings, (message) => log.warn(message));
  const service = await startService({
    core: {
      store,
      blobs: folderBlobs(inHome(places, 'blobs')),
      snapshots: snapshotsOf(places),
      claims: sqliteClaims(db),
      vault,
      networks,
      shelf: shelfOf(images, places, settings),
      clock: systemClock,
      log,
      privateFolders: [places.home, places.cache].map((folder) => realpathSync(folder)),
      backends,
      devices,
      surfaces: settings.surfaces,
    },
    checkpoints: sqliteCheckpoints(db),
    auditIndex: sqliteAuditIndex(db),
    host: hostReport({ ...options, images, backends, devices }),
    policy: {
      memoryBudgetBytes: settings.rigs.memory_budget,
      defaultBackend: settings.rigs.backend,
      allowedBackends: settings.rigs.allowed_backends,
      worktreeRoots: settings.rigs.worktree_roots,
      forwardPorts: settings.ports.forward,
      snapshotBudgetBytes: settings.snapshots.disk_budget,
      // A server that no one asked for is about to leave.
      pool: { size: options.onDemand ? 0 : settings.pool.size, idleMs: settings.pool.idle },
      recording: { enabled, maxAgeMs: max_age, maxBytes: max_size, rigBytes: rig_size },
    },
  });
  networks.sweep();

  const { hosts, origins, public_url: publicUrl } = settings.server;
  const audience = {
    hosts: [...hosts, host.toLowerCase(), ...(publicUrl ? [new URL(publicUrl).hostname] : [])],
    origins: [...origins, ...(publicUrl ? [publicUrl] : [])],
  };
  const consoleFolder = packageFile('dist/console');
  const app = await buildApp(service, { audience, publicUrl, consoleFolder, log, version: VERSION });
  const demand = new Demand(app.server, service.hasWork);
  await app.listen({ host, port }).catch((error: unknown) => {
    const why =
      errnoOf(error) === 'EADDRINUSE' ? 'another program has it. Choose another with --port' : messageOf(error);
    throw new RigyardError('unavailable', `Cannot listen on ${host} port ${port}: ${why}.`);
  });
  const url = urlOf(app.server.address() as AddressInfo);

  let watch: Disposable | undefined;
  /** An owner's token that is revoked is replaced, so the owner is never shut out. */
  const publish = async (): Promise<void> => {
    watch?.[Symbol.dispose]();
    const token = await service.access.ownerToken(secretKey);
    const file: ServerFile = { url, token, pid: process.pid, on_demand: options.onDemand };
    writePrivateFile(inHome(places, 'server'), `${JSON.stringify(file, null, 2)}\n`);
    watch = service.sessions.watch(await service.sessions.ofToken(token), () =>
      publish().catch((err: unknown) => log.error({ err }, "The owner's new token was not written")),
    );
  };
  await publish();

  return {
    url,
    unneeded: () => demand.ended(),
    async stop() {
      watch?.[Symbol.dispose]();
      rmSync(inHome(places, 'server'), { force: true });
      app.server.close();
      await service.stop();
      await demand.answered();
      await app.close();
      gate[Symbol.dispose]();
      await networks.stop();
      db.close();
    },
  };
}
