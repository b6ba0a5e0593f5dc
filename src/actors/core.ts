import type { BlobStore, EventStore } from '../events/store/store.js';
import type { ConfiguredSurface } from '../plugin/surface.js';
import { invalid } from '../protocol/errors.js';
import type { Claims } from './cluster/claims.js';
import type { HostLease } from './cluster/host-lease.js';
import type { Networks } from './egress/network.js';
import type { Clock } from './host/clock.js';
import type { Log } from './host/log.js';
import type { Backend, DeviceBackend, SnapshotStore } from './host/machine.js';
import type { Vault } from './host/vault.js';
import type { ImageStore } from './images/image-store.js';
import type { SnapshotCarrier } from './lasting/snapshot-carrier.js';
import type { RescueFiles } from './rescues/rescue.js';
import type { Masks } from './workspace/masks.js';

/** All that the server needs from its adapters. */
export interface Core {
  store: EventStore;
  masks: Masks;
  blobs: BlobStore;
  snapshots: SnapshotStore;
  /** Only a host whose blob store is shared has one. */
  carrier?: SnapshotCarrier;
  rescueFiles: RescueFiles;
  claims: Claims;
  lease: HostLease;
  vault: Vault;
  networks: Networks;
  imageStore: ImageStore;
  clock: Clock;
  log: Log;
  privateFolders: readonly string[];
  backends: ReadonlyMap<string, Backend>;
  devices: ReadonlyMap<string, DeviceBackend>;
  surfaces: ReadonlyMap<string, ConfiguredSurface>;
}

export function allBackends({ backends, devices }: Core): Map<string, Backend | DeviceBackend> {
  return new Map<string, Backend | DeviceBackend>([...backends, ...devices]);
}

/** Looks up a backend or a surface, and names the choices if there is none. */
export function choose<T>(choices: ReadonlyMap<string, T>, field: string, name: string): T {
  const found = choices.get(name);
  if (found) return found;
  throw invalid(`${field}: there is no "${name}". Choose from ${[...choices.keys()].join(', ')}.`);
}
