import pLimit from 'p-limit';
import type { z } from 'zod';
import { goneError } from '../../actors/access/permissions.js';
import { askIn, openAsk, settledAsk } from '../../actors/asks/asking.js';
import { askForHosts, checkAnswer } from '../../actors/asks/decide.js';
import { isLive } from '../../actors/rig/rig.js';
import { type AskInfo, isForRules, type Question } from '../../protocol/asks.js';
import { forbidden } from '../../protocol/errors.js';
import { authorOf, type Principal, personOf } from '../../protocol/principal.js';
import type { askRequest } from '../../protocol/requests.js';
import { requireRight } from '../../protocol/rights.js';
import { isForPublic } from '../../protocol/rule-matching.js';
import { type Egress, networkOf } from '../egress/egress.js';
import type { Rigs } from '../rig/rigs.js';

/** Questions that wait for a person. */
export class Asks {
  /** An answer may write to the workspace's stream as well as the rig's, and only the first answer may. */
  private readonly inTurn = pLimit(1);

  constructor(
    private readonly rigs: Rigs,
    private readonly egress: Egress,
  ) {}

  async pending(caller: Principal): Promise<AskInfo[]> {
    const asks = (await this.rigs.list(caller)).flatMap((rig) => rig.asks);
    return asks.sort((a, b) => a.asked_at.localeCompare(b.asked_at));
  }

  /** Null if it asks for hosts that the rig reaches already. */
  async open(caller: Principal, rigId: string, request: z.output<typeof askRequest>): Promise<AskInfo | null> {
    const live = await this.rigs.live(caller, rigId);
    requireRight(caller, 'change_rigs');
    const { hosts, reason = null, question = '', choices = null } = request;
    let wanted: Question = { topic: 'question', question, reason, choices, allow: [], person: null };
    if (hosts) {
      networkOf(live);
      const missing = await this.egress.beyond(live.rig, hosts);
      if (missing.length === 0) return null;
      if (caller.kind === 'agent' && missing.some(isForPublic))
        throw forbidden('hosts: only a person can choose to allow every public host. Name the hosts that you need.');
      wanted = askForHosts(live.rig, missing, reason ?? '');
    }
    return (await openAsk(live.mailbox, authorOf(caller), wanted)).ask;
  }

  /** With a signal, waits until the ask is settled or the signal aborts. */
  async get(caller: Principal, rigId: string, id: string, signal?: AbortSignal): Promise<AskInfo> {
    const { rig, live } = await this.rigs.find(caller, rigId);
    if (!live && signal && isLive(rig.state)) throw goneError(rig);
    return live && signal ? settledAsk(live.mailbox, id, signal) : askIn(rig, id);
  }

  answer(caller: Principal, rigId: string, id: string, typed: string[]): Promise<AskInfo> {
    return this.inTurn(async () => {
      const { topic, allow, answer, forMs } = checkAnswer((await this.rigs.find(caller, rigId)).rig, caller, id, typed);
      const { mailbox, rig, network } = await this.rigs.live(caller, rigId);
      // Before the answer, so that whoever waits for it finds the rules in place.
      if (isForRules({ topic }) && (answer === 'always' || answer === 'conversation')) {
        const scope = { workspace: rig.workspace, conversation: answer === 'always' ? null : rig.conversation };
        const asked = rig.spec.private ? { allow, person: personOf(rig.openedBy) } : undefined;
        await this.egress.changeShared(caller, scope, { add: allow, forMs }, asked);
      }
      const answered = await mailbox.send({ type: 'AnswerAsk', caller, id, typed });
      // Other connections and requests may wait for the same rule.
      if (isForRules({ topic }) && answer === 'once') await network?.review();
      return askIn(answered, id);
    });
  }
}
