import { Outage } from '../../events/store/store.js';
import { AbortScope } from '../../protocol/abort.js';
import { errnoOf } from '../../protocol/errors.js';
import type { Clock } from '../host/clock.js';
import { newId } from '../host/ids.js';
import type { Log } from '../host/log.js';
import type { Mailbox } from '../rig/mailbox.js';
import { isAtRestUnsaved, stepFactsOf, takesSteps } from './decide-steps.js';
import type { Savable, SnapshotTaker } from './snapshot-taker.js';
import type { Step } from './steps.js';

/** A rig is at rest when no action has run for this long. A program's next call comes sooner, and a model's later. */
export const REST_MS = 300;

interface SteppedRig extends Savable {
  mailbox: Mailbox;
  /** Aborts when the rig ends, or its present machine does. */
  readonly interruption: AbortSignal;
  flushDisk(signal: AbortSignal): Promise<void>;
}

/** Takes a step when a rig comes to rest after a change. An action that arrives first gets the guest back at once. */
export class StepTaker {
  private cancelWait: (() => void) | undefined;
  /** The step that is under way. It can be given up until its guest has been saved. */
  private taking: { scope: AbortScope; isSaved: boolean; done: Promise<unknown> } | undefined;
  /** The last change whose step failed, or that needs none. */
  private passedOver: string | undefined;

  constructor(
    private readonly live: SteppedRig,
    private readonly services: { snapshots: SnapshotTaker; clock: Clock; log: Log; stepsEnabled: boolean },
  ) {
    live.mailbox.onChange(() => this.review());
  }

  /** Waits for a step that is being finished. */
  async settled(): Promise<void> {
    await this.taking?.done;
  }

  /** Saves the rig before its machine is replaced. Gives undefined if steps are off, or the rig cannot be saved. */
  async takeBeforeRewind(signal: AbortSignal): Promise<Step | undefined> {
    await this.settled();
    if (!this.services.stepsEnabled || this.live.rig.spec.steps === false) return undefined;
    return this.take(signal, { before_rewind: true }).catch(() => undefined);
  }

  /** After a rewind to a named checkpoint or a promotion: makes that snapshot a step, for the next change to be undone to. */
  async noteRestored({ snapshot }: { snapshot: string }, action_id: string): Promise<void> {
    const { atStep, lastChange, actions, version: saved_version } = this.live.rig;
    if (atStep !== null || lastChange !== null) return;
    const facts = { action_id, action: actions[action_id]?.action ?? null, saved_version };
    const bytes = await this.services.snapshots.bytesOf(snapshot);
    const saved = { ...facts, checkpoint_id: newId('ckpt'), snapshot, bytes };
    await this.live.mailbox.sendThroughOutage({ type: 'RecordStep', saved });
  }

  review(): void {
    const { rig, interruption } = this.live;
    const isWanted = takesSteps(rig) || rig.spec.lasting === true;
    if (isWanted && isAtRestUnsaved(rig) && rig.lastChange?.action_id !== this.passedOver && !interruption.aborted) {
      if (!this.taking) this.cancelWait ??= this.services.clock.after(REST_MS, () => this.begin());
      return;
    }
    this.cancelWait?.();
    this.cancelWait = undefined;
    if (this.taking && !this.taking.isSaved) this.taking.scope.abort(new Error('The rig is in use again.'));
  }

  private begin(): void {
    const { live, services } = this;
    const { id, lastChange } = live.rig;
    this.cancelWait = undefined;
    const scope = new AbortScope(live.interruption);
    const taking = { scope, isSaved: false, done: Promise.resolve() };
    // Without steps, a lasting rig still gets its change onto its disk.
    const work =
      services.stepsEnabled && takesSteps(live.rig)
        ? this.take(scope.signal, { onSaved: () => (taking.isSaved = true) })
        : live.flushDisk(scope.signal);
    taking.done = work
      .then(
        () => {},
        (err: unknown) => {
          if (!scope.signal.aborted && errnoOf(err) !== 'disk_short' && !(err instanceof Outage))
            services.log.error({ err, rig: id }, 'A step could not be taken');
        },
      )
      .finally(() => {
        if (!scope.signal.aborted) this.passedOver = lastChange?.action_id;
        scope[Symbol.dispose]();
        this.taking = undefined;
        this.review();
      });
    this.taking = taking;
  }

  private async take(
    signal: AbortSignal,
    { onSaved, ...marks }: { onSaved?: () => void; before_rewind?: true },
  ): Promise<Step | undefined> {
    const { live, services } = this;
    let facts = stepFactsOf(live.rig);
    await using taken = await services.snapshots.take(live, {
      signal,
      isStep: true,
      onSaved(rig) {
        facts = stepFactsOf(rig);
        onSaved?.();
      },
    });
    const saved = { ...facts, ...marks, checkpoint_id: newId('ckpt'), snapshot: taken.id, bytes: taken.bytes };
    const { steps } = await live.mailbox.sendThroughOutage({ type: 'RecordStep', saved });
    return steps.find(({ checkpoint_id }) => checkpoint_id === saved.checkpoint_id);
  }
}
