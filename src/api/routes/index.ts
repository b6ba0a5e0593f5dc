import type { Routes } from '../../protocol/routes/index.js';
import type { Service } from '../../service/start-service.js';
import type { Handlers } from '../handlers.js';
import { accessHandlers } from './access.js';
import { askHandlers } from './asks.js';
import { auditHandlers } from './audit.js';
import { capacityHandlers } from './capacity.js';
import { type ClusterWiring, clusterHandlers } from './cluster.js';
import { egressHandlers } from './egress.js';
import { gitHandlers } from './git.js';
import { imageHandlers } from './images.js';
import { lastingHandlers } from './lasting.js';
import { pageHandlers } from './pages.js';
import { type PluginWiring, pluginHandlers } from './plugins.js';
import { portHandlers } from './ports.js';
import { recordingHandlers } from './recording.js';
import { rescueHandlers } from './rescues.js';
import { rigHandlers } from './rig.js';
import { snapshotHandlers } from './snapshots.js';
import { workspaceHandlers } from './workspace.js';

export interface RouteWiring extends ClusterWiring, PluginWiring {
  /** The built console. */
  consoleFolder: string;
}

export const allHandlers = (service: Service, wiring: RouteWiring): Handlers<Routes> => ({
  ...rigHandlers(service),
  ...lastingHandlers(service),
  ...accessHandlers(service),
  ...workspaceHandlers(service),
  ...egressHandlers(service),
  ...portHandlers(service),
  ...gitHandlers(service),
  ...askHandlers(service),
  ...snapshotHandlers(service),
  ...recordingHandlers(service, wiring.consoleFolder),
  ...rescueHandlers(service),
  ...imageHandlers(service),
  ...capacityHandlers(service),
  ...clusterHandlers(service, wiring),
  ...auditHandlers(service),
  ...pluginHandlers(service, wiring),
  ...pageHandlers(wiring.consoleFolder),
});
