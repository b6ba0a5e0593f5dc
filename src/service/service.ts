import type { Access } from '../actors/access/access.js';
import type { ActionsUnderWay } from '../actors/actions/actions-under-way.js';
import type { Rig } from '../actors/rig/rig.js';
import type { Clipboards } from '../actors/workspace/clipboards.js';
import type { Plugins } from '../plugin-host/plugins.js';
import type { Surface } from '../plugin/surface.js';
import type { PluginDescription } from '../protocol/plugins.js';
import type { Principal } from '../protocol/principal.js';
import type { OpenedPage, OpenedRig } from '../protocol/recording.js';
import type { ProviderSignIns } from './access/provider-sign-ins.js';
import type { Sessions } from './access/sessions.js';
import type { SignIns } from './access/sign-ins.js';
import type { Asks } from './asks/asks.js';
import type { History } from './audit/history.js';
import type { Admin } from './capacity/admin.js';
import type { HostLocator } from './cluster/host-locator.js';
import type { Hosts } from './cluster/hosts.js';
import type { AnswerPeer } from './cluster/peer-calls.js';
import type { Placement } from './cluster/placement.js';
import type { Egress } from './egress/egress.js';
import type { ForgeLogins } from './git/forge-logins.js';
import type { CustomImages } from './images/images.js';
import type { Forwarding } from './ports/forwarding.js';
import type { Replays } from './recording/replays.js';
import type { AdoptedActions } from './reload/adopted-actions.js';
import type { FollowedActions } from './reload/followed-actions.js';
import type { Rescues } from './rescues/rescues.js';
import type { OpenedQuery } from './rig/opened-rigs.js';
import type { Rigs } from './rig/rigs.js';
import type { Checkpoints } from './snapshots/checkpoints.js';
import type { Forks } from './snapshots/forks.js';
import type { Secrets } from './workspace/secrets.js';

/** All that REST, WebSockets and plugins' routes may use. */
export interface Service {
  surfaces: readonly Surface[];
  opener: Placement;
  hosts: Hosts;
  hostLocator: HostLocator;
  answerPeer: AnswerPeer;
  rigs: Rigs;
  /** Runs actions for callers who stay on the line through a reload. */
  actions: FollowedActions;
  adoptedActions: AdoptedActions;
  underWay: ActionsUnderWay;
  rescues: Rescues;
  forks: Forks;
  checkpoints: Checkpoints;
  egress: Egress;
  asks: Asks;
  secrets: Secrets;
  forgeLogins: ForgeLogins;
  forwarding: Forwarding;
  devCertificate(): Promise<string>;
  history: History;
  access: Access;
  sessions: Sessions;
  signIns: SignIns;
  providerSignIns: ProviderSignIns;
  clipboards: Clipboards;
  replays: Replays;
  admin: Admin;
  images: CustomImages;
  plugins: Plugins;
  opened: (caller: Principal, query: OpenedQuery) => Promise<OpenedPage>;
  family: (caller: Principal, id: string) => Promise<OpenedRig[]>;
  /** This host's rigs that are not yet over. */
  held: () => Rig[];
  /** Whether any rig is not yet over, or an image is on its way. */
  hasWork: () => boolean;
  /** Records that the server is about to be reloaded with those plugins, or throws why it cannot be now. */
  noteReload(caller: Principal, next: readonly PluginDescription[]): Promise<void>;
  /** Closes every rig or, for a reload, leaves them to the next server. */
  stop(rigs?: 'close' | 'leave'): Promise<void>;
}
