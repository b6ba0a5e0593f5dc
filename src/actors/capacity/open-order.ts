import type { RigSpec } from '../../events/rig.js';
import type { Scope } from '../../events/store/store.js';
import type { Quota } from '../../protocol/admin.js';
import type { Author } from '../../protocol/principal.js';
import type { Launcher } from '../rig/launcher.js';

/** An open that has been authorised, and now needs a slot, memory and room in the quotas. */
export interface OpenOrder extends Scope {
  by: Author;
  launcher: Launcher;
  lifetimeMs: number;
  /** An instant that cuts its lifetime short. */
  endsBy?: number;
  quotas: readonly Quota[];
  spec: Omit<RigSpec, 'expires_at' | 'replaces' | 'host' | 'evicted'>;
  /** The other hosts that could run the rig. If there are none, it opens here even if its conversation is elsewhere. */
  among?: readonly string[];
}
