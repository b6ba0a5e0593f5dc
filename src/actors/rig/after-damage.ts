import { type Damage, mayHaveBeen } from '../../events/store/damage.js';
import type { StoredEvent } from '../../events/store/store.js';
import type { Author } from '../../protocol/principal.js';
import type { RigStateName } from '../../protocol/rig.js';
import type { Affairs } from './affairs.js';
import type { RigContext } from './statechart.js';

type Known = RigContext & Affairs & { state: RigStateName };

/** Whoever a damaged event was by. That they may have changed the rig limits its pushes. */
const UNKNOWN: Author = { name: 'the author of a damaged event', kind: 'system' };

/** The rig after an event that cannot be read. Whatever that may have taken away stays away. */
export function afterDamage(
  before: Known,
  event: StoredEvent<Damage>,
): Known & { version: number; damagedVersion: number } {
  const { was, named } = event.data;
  const rig = { ...before, version: event.version, damagedVersion: event.version };
  if (mayHaveBeen(event, 'EgressRulesSet')) rig.allow = [];
  if (mayHaveBeen(event, 'PortUnshared', 'PortReleased'))
    rig.forwards = rig.forwards.map((forward) => ({ ...forward, lan_port: null }));
  if (mayHaveBeen(event, 'ActionStarted', 'InputAdmitted')) rig.changedBy = [...rig.changedBy, UNKNOWN];
  if (was === 'RecordingPaused') rig.recordingPaused = true;
  // The machine has work in it, so it is taken up if its id is left.
  if (named !== null && mayHaveBeen(event, 'RigReady', 'RigRewound')) {
    rig.machine = { accelerator: null, image: null, notes: [], ...rig.machine, machine_id: named };
    if (rig.state === 'booting') rig.state = 'ready';
  }
  return rig;
}
