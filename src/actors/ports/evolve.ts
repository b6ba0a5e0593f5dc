import type { WithVersion, RigFact } from '../../events/facts.js';
import { mayHaveBeen } from '../../events/store/damage.js';
import type { Forward } from '../../protocol/ports.js';

export interface PortsState {
  forwards: WithVersion<Forward>[];
}

export const NO_FORWARDS: PortsState = { forwards: [] };

export function forwardOf({ forwards }: PortsState, guestPort: number): Forward | undefined {
  return forwards.find(({ guest_port }) => guest_port === guestPort);
}

export function evolvePorts(rig: PortsState, event: RigFact): PortsState | undefined {
  const { forwards } = rig;
  const change = (fields: Partial<WithVersion<Forward>>): PortsState => ({
    forwards: forwards.map((each) => (each.guest_port === fields.guest_port ? { ...each, ...fields } : each)),
  });
  switch (event.type) {
    case 'PortForwarded': {
      const fields = { ...event.data, version: event.version };
      if (forwardOf(rig, fields.guest_port)) return change(fields);
      return { forwards: [...forwards, { ...fields, lan_port: null, name: null }] };
    }
    case 'PortShared':
    case 'PortNamed':
      return change(event.data);
    case 'PortUnshared':
      return change({ ...event.data, lan_port: null });
    case 'PortReleased':
      return { forwards: forwards.filter((each) => each.guest_port !== event.data.guest_port) };
    case 'RigClosing':
    case 'RigFailed':
      return NO_FORWARDS;
    case 'EventDamaged':
      if (!mayHaveBeen(event, 'PortUnshared', 'PortReleased')) return undefined;
      return { forwards: forwards.map((each) => ({ ...each, lan_port: null })) };
  }
}
