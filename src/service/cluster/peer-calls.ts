import type { z } from 'zod';
import { OnOtherHost } from '../../actors/capacity/admission.js';
import type { HostLease } from '../../actors/cluster/host-lease.js';
import type { Peers } from '../../actors/cluster/peers.js';
import { isResponsive } from '../../actors/cluster/roster.js';
import { Outage } from '../../events/store/store.js';
import type { Offer, UsageInfo } from '../../protocol/admin.js';
import { type Problem, RigyardError } from '../../protocol/errors.js';
import type { ImageTask } from '../../protocol/images.js';
import type { Principal } from '../../protocol/principal.js';
import type { openRequest } from '../../protocol/requests.js';
import type { RigStatus } from '../../protocol/rig.js';

/** How long a page waits for what another host adds to it. */
const GATHER_MS = 3000;

/** What one host asks of another. Hosts of two releases run side by side, so a call may gain fields but keeps its name. */
interface Calls {
  open(given: { caller: Principal; request: z.output<typeof openRequest>; among: string[] }): Promise<RigStatus>;
  /** These three move a hibernated rig. `list` names its snapshots' files, in the outbox of the host `from`. */
  wantedFiles(given: { from: string; list: string }): Promise<string[]>;
  receiveSnapshots(given: { from: string; list: string; rig: string; snapshots: string[] }): Promise<null>;
  takeUpRig(given: { rig: string }): Promise<null>;
  offers(given: object): Promise<Offer[]>;
  usage(given: { caller: Principal }): Promise<UsageInfo['rigs']>;
  imageTasks(given: { workspace: string }): Promise<ImageTask[]>;
  hasImageTask(given: { id: string }): Promise<boolean>;
}

type Given<Name extends keyof Calls> = Parameters<Calls[Name]>[0];
type Result<Name extends keyof Calls> = Awaited<ReturnType<Calls[Name]>>;
type Answer = { value: unknown } | { elsewhere: string } | { problem: Problem; outage: boolean };

/** Calls the other hosts. */
export class PeerCalls {
  constructor(
    private readonly lease: HostLease,
    private readonly peers: Peers,
  ) {}

  async on<Name extends keyof Calls>(
    host: string,
    name: Name,
    given: Given<Name>,
    signal?: AbortSignal,
  ): Promise<Result<Name>> {
    const answer = (await this.peers.call(host, name, given, signal)) as Answer;
    if ('value' in answer) return answer.value as Result<Name>;
    if ('elsewhere' in answer) throw new OnOtherHost(answer.elsewhere);
    const { code, detail, guest_text } = answer.problem;
    throw answer.outage ? new Outage(detail) : new RigyardError(code, detail, guest_text);
  }

  /** Calls all the other hosts, and returns the answers that come in time. */
  async gather<Name extends keyof Calls>(
    name: Name,
    given: Given<Name>,
  ): Promise<{ host: string; value: Result<Name> }[]> {
    const others = this.lease.members.filter((each) => each.id !== this.lease.id && isResponsive(each));
    const answers = await Promise.allSettled(
      others.map(async ({ id }) => ({
        host: id,
        value: await this.on(id, name, given, AbortSignal.timeout(GATHER_MS)),
      })),
    );
    return answers.flatMap((each) => (each.status === 'fulfilled' ? [each.value] : []));
  }
}

/** Answers a call from another host, which has checked its own caller's token. */
export type AnswerPeer = (name: string, given: unknown) => Promise<Answer>;

export function peerAnswerer({ card }: HostLease, own: Calls): AnswerPeer {
  return async (name, given) => {
    if (!Object.hasOwn(own, name))
      throw new RigyardError('unavailable', `The host ${card.name} runs an earlier Rigyard. Upgrade it.`);
    try {
      return { value: await own[name as keyof Calls](given as never) };
    } catch (error) {
      if (error instanceof OnOtherHost) return { elsewhere: error.host };
      if (error instanceof RigyardError) return { problem: error.toProblem(), outage: error instanceof Outage };
      throw error;
    }
  };
}
