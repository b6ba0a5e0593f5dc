import { EventEmitter, once } from 'node:events';
import pLimit from 'p-limit';
import { AppendConflict, Outage } from '../../events/store/store.js';
import type { Question } from '../../protocol/asks.js';
import { isOver } from '../../protocol/rig.js';
import { InputSizes } from '../actions/input-sizes.js';
import { RefusalSums } from '../actions/refusals.js';
import type { Log } from '../host/log.js';
import { pause } from '../host/pause.js';
import type { Masks } from '../workspace/masks.js';
import { ClockJumps } from './clock-jumps.js';
import { decide, type RigCommand } from './commands.js';
import { type Decided, NOTHING, type Sums } from './decision.js';
import { isLive, type Rig } from './rig.js';
import { type StreamServices, StreamWriter } from './stream-writer.js';
import { type Counted, Tally, TALLY_INTERVAL_MS } from './tally.js';

export interface MailboxServices extends StreamServices {
  log: Log;
  masks: Masks;
}

const OUTAGE_RETRY_MS = 250;

/** Takes one rig's commands one at a time: it decides, appends, and folds. It orders decisions, and never work. */
export class Mailbox {
  /** The last outage that `sendThroughOutage` had to wait out. */
  outage: Outage | undefined;
  readonly clockJumps: ClockJumps;
  readonly inputSizes = new InputSizes();
  private readonly inTurn = pLimit(1);
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly tally = new Tally();
  private readonly refusals = new RefusalSums();
  private readonly sums: Set<Sums>;
  private readonly writer: StreamWriter;
  private cancelFlush: (() => void) | undefined;
  private stopped = false;

  constructor(
    rig: Rig,
    epoch: number,
    private readonly services: MailboxServices,
  ) {
    this.clockJumps = new ClockJumps(services.clock, rig.spec.idle_ms);
    this.sums = new Set<Sums>([this.clockJumps, this.tally, this.refusals]);
    this.writer = new StreamWriter(rig, epoch, services, () => {
      this.inputSizes.keepOnly(this.rig.actions);
      this.changes.emit('change');
    });
  }

  get rig(): Rig {
    return this.writer.rig;
  }

  get epoch(): number {
    return this.writer.epoch;
  }

  /** Whether another host has taken the rig over. */
  get lost(): boolean {
    return this.writer.state === 'lease_lost';
  }

  /** The text as the log would have it. */
  readonly mask = (text: string): string => this.services.masks.maskText(this.rig.workspace, text);

  /** The question as the log, and so the rig, would have it. */
  masked(question: Question): Question {
    return { ...question, question: this.mask(question.question), choices: question.choices?.map(this.mask) ?? null };
  }

  /** Resolves with the rig once the command's events are durable, or rejects with the refusal. */
  send(command: RigCommand): Promise<Rig> {
    return this.inTurn(() => this.handle(command));
  }

  /**
   * Sends the command again until an outage of the store is over. It is for things that have happened, and so must be
   * recorded. The command's decider must return no events for a repeat.
   */
  async sendThroughOutage(command: RigCommand): Promise<Rig> {
    for (;;) {
      try {
        return await this.send(command);
      } catch (error) {
        if (!(error instanceof Outage) || this.lost) throw error;
        this.outage = error;
        await pause(this.services.clock, OUTAGE_RETRY_MS);
      }
    }
  }

  /** The next server has the rig. From now on a command waits for ever, as if this process had ended. */
  stop(): void {
    this.stopped = true;
  }

  /** Nothing more is decided until the store has confirmed the rig's state and lease. */
  requireReread(): void {
    this.writer.requireReread();
  }

  /** Resolves once the rig in memory is known to be the rig in the log. */
  async sync(): Promise<void> {
    if (this.writer.state === 'in_sync') return;
    this.requireReread();
    await this.inTurn(() => this.reread());
  }

  /** Records a frequent event. The first of its kind is stored at once, and repeats are summed. */
  count(event: Counted): void {
    if (this.tally.add(event, this.services.clock.now())) this.flush();
    else this.flushSoon();
  }

  /** Stores these sums ahead of each later event, so that they keep their place and the rig's end loses none. */
  include(sums: Sums): Disposable {
    this.sums.add(sums);
    return { [Symbol.dispose]: () => void this.sums.delete(sums) };
  }

  async storeSums(): Promise<void> {
    await this.inTurn(() => this.handle(undefined));
  }

  onChange(listener: () => void): () => void {
    this.changes.on('change', listener);
    return () => this.changes.off('change', listener);
  }

  /** Resolves once the condition holds, or rejects with the signal's reason. */
  async until(holds: (rig: Rig) => boolean, signal: AbortSignal): Promise<Rig> {
    while (!holds(this.rig)) await once(this.changes, 'change', { signal }).catch(() => signal.throwIfAborted());
    return this.rig;
  }

  private flushSoon(): void {
    this.cancelFlush ??= this.services.clock.after(TALLY_INTERVAL_MS, () => this.flush());
  }

  private flush(): void {
    this.cancelFlush?.();
    this.cancelFlush = undefined;
    this.storeSums().catch((err: unknown) =>
      this.services.log.error({ err, rig: this.rig.id }, 'Sums were not stored. The next event will store them'),
    );
  }

  /** Without a command, it stores only the sums. After a conflict it reads the stream, and decides again. */
  private async handle(command: RigCommand | undefined): Promise<Rig> {
    for (let conflictAt: number | undefined; ; ) {
      if (this.stopped) await new Promise(() => {});
      await this.reread();
      const { id, state, version } = this.rig;
      if (this.lost && !isOver(state)) throw new Outage(`This server was cut off for too long, and has lost ${id}.`);
      // A decision must not rest on deadlines that a jump of the clock has moved, so the jump is stored first.
      const hasJumped = isLive(state) && this.clockJumps.peek().events.length > 0;
      const now = this.services.clock.now();
      try {
        const { events, refusal } = command && !hasJumped ? decide(this.rig, command, now) : NOTHING;
        const toStore = this.withoutRepeatedRefusals(events, now).map((event) => this.inputSizes.addTo(event));
        if (!command || hasJumped || toStore.length > 0) await this.append(toStore, now);
        if (refusal) throw refusal;
        if (!hasJumped) return this.rig;
      } catch (error) {
        if (!(error instanceof AppendConflict) || conflictAt === version) throw error;
        conflictAt = version;
      }
    }
  }

  private withoutRepeatedRefusals(events: readonly Decided[], now: number): Decided[] {
    const kept = events.filter((event) => event.type !== 'ActionRefused' || !this.refusals.take(event, now));
    if (kept.length < events.length) this.flushSoon();
    return kept;
  }

  private reread(): Promise<void> {
    return this.writer.reread((events) => this.append(events, this.services.clock.now()));
  }

  private async append(decided: readonly Decided[], now: number): Promise<void> {
    const sums = [...this.sums].map((each) => each.peek());
    const events = [...(isLive(this.rig.state) ? sums.flatMap((each) => each.events) : []), ...decided];
    if (events.length > 0) await this.writer.append(events, now, () => sums.forEach((each) => each.stored()));
  }
}
