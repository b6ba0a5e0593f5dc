import type { HostLease } from '../actors/cluster/host-lease.js';
import { isFault, type Offer, type ServerWarning, warningsOf } from '../protocol/admin.js';
import { isoTime } from '../protocol/units.js';
import type { Settings } from '../home/settings/settings.js';

const MAX_KEPT = 50;

/** The messages that the server has logged lately, each once, newest first. Their details stay in its log. */
export class LoggedWarnings {
  private kept: ServerWarning[] = [];

  add(message: string): void {
    const count = (this.kept.find((each) => each.message === message)?.count ?? 0) + 1;
    const others = this.kept.filter((each) => each.message !== message);
    this.kept = [{ message, at: isoTime(Date.now()), count }, ...others].slice(0, MAX_KEPT);
  }

  list(): ServerWarning[] {
    return this.kept;
  }
}

/** What an admin should know of how the server is set up. */
export function standingWarnings(
  settings: Settings,
  host: string,
  offers: readonly Offer[],
  emulates: boolean,
): ServerWarning[] {
  const { rigs, server, recording, qemu } = settings;
  const missing = offers.filter(isFault);
  const slow = warningsOf(offers);
  const messages = [
    ...new Set(missing.map(({ surface, detail, fix }) => `A ${surface} rig cannot open. ${detail} ${fix}`)),
    ...slow,
    slow.length === 0 &&
      (emulates || qemu.accelerator === 'tcg') &&
      (offers.find(({ warning }) => warning)?.warning ??
        'Virtual machines are emulated, which is ten to fifty times slower than with KVM.'),
    rigs.backend === 'jail' && "Rigs are jails unless their opener chooses otherwise, and share the host's kernel.",
    rigs.jailer === 'none' && 'QEMU runs with no jailer around it.',
    rigs.allowed_backends.includes('native') && 'Host shells are on. They are not enclosed; the owner confirms each.',
    !/^(127\.|::1$|localhost$)/i.test(host) &&
      !server.public_url?.startsWith('https:') &&
      `The server listens on ${host} without TLS, so tokens cross the network in the clear. Put a proxy with TLS in front of it, and set [server] public_url.`,
    !recording.enabled && 'Recording is off, so replays show only events.',
    ...settings.warnings,
  ];
  return standing(messages);
}

/** What is amiss among the servers of one store. */
export function sharingWarnings({ isShared, members }: HostLease): ServerWarning[] {
  if (!isShared) return [];
  const running = members.filter(({ state }) => state === 'up');
  const isSpread = new Set(running.map(({ machine }) => machine)).size > 1;
  return standing([
    running.length > 1 &&
      running.some(({ sharesBlobs }) => !sharesBlobs) &&
      'Each host keeps its recordings in its own home, so they are lost if that host is. Set [blobs] on every server.',
    ...running.map(
      ({ name, address }) =>
        isSpread &&
        /^(127\.|\[::1\]|localhost:)/i.test(address) &&
        `Other machines cannot reach the host ${name} at ${address}. Set its [server] host, or peer_address.`,
    ),
  ]);
}

function standing(messages: readonly (string | false | undefined)[]): ServerWarning[] {
  return messages.flatMap((message) => (message ? [{ message, at: null, count: 1 }] : []));
}
