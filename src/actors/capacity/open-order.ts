import type { RigSpec } from '../../events/rig.js';
import type { Scope } from '../../events/store/store.js';
import type { Quota } from '../../protocol/admin.js';
import type { Author } from '../../protocol/principal.js';
import type { Launcher } from '../rig/launcher.js';

/** A rig that needs memory and room in the quotas: a new one, or one that wakes. */
export interface Applicant extends Scope {
  by: Author;
  quotas: readonly Quota[];
  spec: Omit<RigSpec, 'expires_at' | 'replaces' | 'host' | 'evicted'>;
  /** The other hosts that could run the rig. If there are none, it opens here even if its conversation is elsewhere. */
  among?: readonly string[];
}

/** An open that has been authorised, and now needs a slot as well. */
export interface OpenOrder extends Applicant {
  launcher: Launcher;
  lifetimeMs: number;
  /** An instant that cuts its lifetime short. */
  endsBy?: number;
}
