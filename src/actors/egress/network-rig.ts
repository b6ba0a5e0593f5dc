import type { Guest } from '../../plugin/guest.js';
import type { Surface } from '../../plugin/surface.js';
import type { Target } from '../../protocol/egress.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Author } from '../../protocol/principal.js';
import { askAndWait } from '../asks/asking.js';
import { askForHosts, askForRequest } from '../asks/decide.js';
import { pushBanOf, type PushedRef } from '../git/decide.js';
import { startPush } from '../git/start-push.js';
import { getsAutomaticForward } from '../ports/decide.js';
import type { RigCommand } from '../rig/commands.js';
import type { Mailbox } from '../rig/mailbox.js';
import type { Rig } from '../rig/rig.js';
import type { Counted } from '../rig/tally.js';

/** A guest decides how many asks its gate opens, so they leave room for those of pushes and agents. */
const MOST_PENDING = LIMITS.pendingAsks / 2;

/** The commands that a rig's network may send. */
export type NetworkCommand = Extract<
  RigCommand,
  { type: 'ForwardPort' | 'SharePort' | 'NamePort' | 'ReleasePort' | 'FinishPush' | 'RecordReport' }
>;

/** A rig as its gate and its ports see it. They report what happens, and the rig's deciders rule on it. */
export interface NetworkRig {
  /** The rig as it stands. */
  current(): Rig;
  /** Aborts once the rig is closing or has failed. */
  ending: AbortSignal;
  surface: Pick<Surface, 'neighbour' | 'reportsLateRefusals'>;
  send(command: NetworkCommand): Promise<unknown>;
  count(event: Counted): void;
  /** Wakes the rig if it is parked or hibernated. */
  wake(): Promise<Guest>;
  /** Asks a person to allow the rule. Resolves with their answer, or with null once the signal has withdrawn the ask. */
  askForRule(asker: Author, rule: string, target: Target, signal: AbortSignal): Promise<string | null>;
  /** The same for one request, which is given as its method and its address. */
  askForRequest(asker: Author, request: string, rule: string | null, signal: AbortSignal): Promise<string | null>;
  /** The text as the log would have it. */
  mask(text: string): string;
  /** Why the rig can never push, if it cannot. */
  pushBan(): string | undefined;
  /** Resolves once the push is recorded and may be sent, or else with the reason for its refusal. */
  startPush(refs: readonly PushedRef[], signal: AbortSignal): Promise<string | undefined>;
  getsAutomaticForward(guestPort: number): boolean;
}

export function networkRigOf(mailbox: Mailbox, own: Pick<NetworkRig, 'ending' | 'surface' | 'wake'>): NetworkRig {
  return {
    ...own,
    current: () => mailbox.rig,
    send: (command) => mailbox.send(command),
    count: (event) => mailbox.count(event),
    async askForRule(asker, rule, { host, port }, signal) {
      const question = askForHosts(mailbox.rig, [rule], `A program in the rig wants to connect to ${host}:${port}.`);
      return (await askAndWait(mailbox, asker, question, signal, MOST_PENDING)).answer;
    },
    async askForRequest(asker, request, rule, signal) {
      return (await askAndWait(mailbox, asker, askForRequest(mailbox.rig, request, rule), signal, MOST_PENDING)).answer;
    },
    mask: mailbox.mask,
    pushBan: () => pushBanOf(mailbox.rig),
    startPush: (refs, signal) => startPush(mailbox, refs, signal),
    getsAutomaticForward: (guestPort) => getsAutomaticForward(mailbox.rig, guestPort),
  };
}
