import { RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Author } from '../../protocol/principal.js';
import { requireLive } from '../access/permissions.js';
import { type Decision, NOTHING, record } from '../rig/decision.js';
import type { Rig } from '../rig/rig.js';
import { forwardOf } from './evolve.js';

type OnPort<Fields = unknown> = { by: Author; guest_port: number } & Fields;

/** Whether a port that has begun to listen in the guest gets a forward without anyone asking. */
export function getsAutomaticForward(rig: Rig, guestPort: number): boolean {
  const automatic = rig.forwards.filter(({ kept }) => !kept);
  return rig.spec.forward_ports && !forwardOf(rig, guestPort) && automatic.length < LIMITS.automaticForwards;
}

/** A hibernated rig gives up its automatic forwards, and takes their numbers again as it wakes. */
export function openForwardsOf({ forwards, state }: Rig): Rig['forwards'] {
  return state === 'hibernated' ? forwards.filter(({ kept }) => kept) : forwards;
}

/** Throws unless a person can add a forward for that port. */
export function requireRoomForForward(rig: Rig, guestPort: number): void {
  if (forwardOf(rig, guestPort)?.kept || rig.forwards.filter(({ kept }) => kept).length < LIMITS.keptForwards) return;
  throw new RigyardError('busy', `This rig has ${LIMITS.keptForwards} forwards, which is the limit. Remove one.`);
}

/**
 * The port adapter sends these after it has bound or freed a port, since only binding tells which number a port gets. So the
 * service checks the caller's rights beforehand, and a command names only its author.
 */
export const portDeciders = {
  ForwardPort(rig: Rig, { by, guest_port, host_port, kept }: OnPort<{ host_port: number; kept: boolean }>): Decision {
    requireLive(rig);
    if (kept) requireRoomForForward(rig, guest_port);
    const before = forwardOf(rig, guest_port);
    if (before?.host_port === host_port && before.kept === kept) return NOTHING;
    return record(by, { type: 'PortForwarded', data: { guest_port, host_port, kept } });
  },

  /** A `lan_port` of null ends the sharing. */
  SharePort(rig: Rig, { by, guest_port, lan_port }: OnPort<{ lan_port: number | null }>): Decision {
    requireLive(rig);
    if (lan_port === (forwardOf(rig, guest_port)?.lan_port ?? null)) return NOTHING;
    if (lan_port === null) return record(by, { type: 'PortUnshared', data: { guest_port } });
    return record(by, { type: 'PortShared', data: { guest_port, lan_port } });
  },

  NamePort(rig: Rig, { by, guest_port, name }: OnPort<{ name: string | null }>): Decision {
    requireLive(rig);
    if (name === forwardOf(rig, guest_port)?.name) return NOTHING;
    return record(by, { type: 'PortNamed', data: { guest_port, name } });
  },

  ReleasePort(rig: Rig, { by, guest_port }: OnPort): Decision {
    requireLive(rig);
    if (!forwardOf(rig, guest_port)) throw new RigyardError('not_found', `Port ${guest_port} is not forwarded.`);
    return record(by, { type: 'PortReleased', data: { guest_port } });
  },
};
