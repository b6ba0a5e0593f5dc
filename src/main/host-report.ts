import type { HostLease } from '../actors/cluster/host-lease.js';
import type { Backend, DeviceBackend, HostReport } from '../actors/host/machine.js';
import type { Images } from '../adapters/images/images.js';
import { findingsOf } from '../maintenance/host-checks.js';
import type { Settings } from '../home/settings/settings.js';
import { VERSION } from './version.js';
import { type LoggedWarnings, sharingWarnings, standingWarnings } from './warnings.js';

interface Parts {
  lease: HostLease;
  settings: Settings;
  host: string;
  logged: LoggedWarnings;
  images: Images;
  backends: ReadonlyMap<string, Backend>;
  devices: ReadonlyMap<string, DeviceBackend>;
}

export function hostReport({ lease, settings, host, logged, images, backends, devices }: Parts): HostReport {
  const offers: HostReport['offers'] = () => findingsOf(settings, images, backends, devices);
  return {
    offers,
    async describe(emulates) {
      return {
        version: VERSION,
        warnings: [
          ...logged.list(),
          ...standingWarnings(settings, host, await offers(), emulates),
          ...sharingWarnings(lease),
        ],
      };
    },
  };
}
