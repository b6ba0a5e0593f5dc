import { globalAgent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { Handover } from '../api/handover.js';
import type { Service } from '../service/start-service.js';
import { waitWhile } from './wait-while.js';

/** How long a reload is put off for work that the next server could not go on with. All is served meanwhile. */
const POSTPONE_MS = 20_000;
/** How long such work then gets while new connections wait. */
const DRAIN_MS = 5000;
const LAST_REPLIES_MS = 1000;
/** A plugin's request that has made no call for this long is taken for a stream that never ends. */
const PLUGIN_QUIET_MS = 5000;

/** Whether this process waits for the reply to a request of its own, as a plugin does that uses the SDK. */
const isCalling = (): boolean => Object.keys(globalAgent.sockets).length > 0;

/** The steps by which a server makes way for the next. */
export class Retirement {
  private calledAt = 0;

  constructor(
    private readonly service: Service,
    private readonly handover: Handover,
  ) {}

  /** Waits for the work that is under way now, and that a reload would break off. */
  awaitTiedWork(): Promise<void> {
    const tied = this.service.underWay.unmovable();
    const requests = this.handover.countDown('other');
    // One request is that for the reload.
    return waitWhile(() => requests() > 1 || tied.some((each) => !each.ended.aborted && !each.canMove), POSTPONE_MS);
  }

  /** Gives up the rigs. Each caller then has its answer, or follows its action to the next server. */
  async handOver(): Promise<void> {
    const { service, handover } = this;
    const { underWay, adoptedActions } = service;
    handover.begin();
    underWay.beginLeaving();
    // A plugin that is calling may be waiting for the next server.
    const isServing = (): boolean => handover.has('read', 'other') || (handover.has('plugin') && !isCalling());
    await waitWhile(() => !underWay.canAllMove || isServing(), DRAIN_MS);
    service.sessions.endAll(Handover.refusal());
    await Promise.race([underWay.handOver(), sleep(DRAIN_MS)]);
    await waitWhile(() => handover.has('view', 'other'), LAST_REPLIES_MS);
    handover.giveUp('other');
    await service.stop('leave');
    await handover.end();
    await waitWhile(() => adoptedActions.isReplying, LAST_REPLIES_MS);
    this.calledAt = performance.now();
  }

  get hasCallers(): boolean {
    const { service, handover } = this;
    if (isCalling()) this.calledAt = performance.now();
    const pluginWorks = handover.has('plugin') && performance.now() - this.calledAt < PLUGIN_QUIET_MS;
    return service.actions.isWaiting || service.adoptedActions.isReplying || handover.has('follows') || pluginWorks;
  }

  /** Resolves when the last caller has gone. */
  async relayed(): Promise<void> {
    await waitWhile(() => this.hasCallers);
    this.handover.giveUp('plugin');
    await this.handover.end();
  }
}
