import { ACCESS_ROUTES } from './access.js';
import { ASK_ROUTES } from './asks.js';
import { AUDIT_ROUTES } from './audit.js';
import { CAPACITY_ROUTES } from './capacity.js';
import { CLUSTER_ROUTES } from './cluster.js';
import { EGRESS_ROUTES } from './egress.js';
import { GIT_ROUTES } from './git.js';
import { IMAGE_ROUTES } from './images.js';
import { LASTING_ROUTES } from './lasting.js';
import { PAGE_ROUTES } from './pages.js';
import { PLUGIN_ROUTES } from './plugins.js';
import { PORT_ROUTES } from './ports.js';
import { RECORDING_ROUTES } from './recording.js';
import { RESCUE_ROUTES } from './rescues.js';
import { RIG_ROUTES } from './rig.js';
import { SNAPSHOT_ROUTES } from './snapshots.js';
import { WORKSPACE_ROUTES } from './workspace.js';

/**
 * Every route but those that surfaces and plugins declare. To add one, give it a row in its feature's file here, and a
 * handler in the file of the same name in `src/api/routes`. The SDK imports only the type of this table.
 */
export const ROUTES = {
  ...RIG_ROUTES,
  ...LASTING_ROUTES,
  ...ACCESS_ROUTES,
  ...WORKSPACE_ROUTES,
  ...EGRESS_ROUTES,
  ...PORT_ROUTES,
  ...GIT_ROUTES,
  ...ASK_ROUTES,
  ...SNAPSHOT_ROUTES,
  ...RECORDING_ROUTES,
  ...RESCUE_ROUTES,
  ...IMAGE_ROUTES,
  ...CAPACITY_ROUTES,
  ...CLUSTER_ROUTES,
  ...AUDIT_ROUTES,
  ...PLUGIN_ROUTES,
  ...PAGE_ROUTES,
};

export type Routes = typeof ROUTES;
