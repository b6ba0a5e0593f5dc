import pLimit from 'p-limit';
import { type Guest, guestError } from '../../plugin/guest.js';
import type { WorkSaver } from '../../plugin/work.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import { asRigyardError, RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import { howToGet, type RescueReason } from '../../protocol/rescues.js';
import { formatDuration, isoTime } from '../../protocol/units.js';
import type { Clock } from '../host/clock.js';
import type { Log } from '../host/log.js';
import type { Mailbox } from '../rig/mailbox.js';
import type { Draft, RescueFiles, RescuePolicy } from './rescue.js';

/** Routine saves take at most this share of the time, but are never further apart than `LONGEST_WAIT_MS`. */
const BUSY_SHARE = 1 / 20;
const LONGEST_WAIT_MS = 5 * 60_000;
const PING_MS = 1000;

export interface RescueServices {
  files: RescueFiles;
  policy: RescuePolicy;
  hostId: string;
  /** Keeps the rescues within their size, or removes those of a rig whose work is discarded. It never rejects. */
  review: (discarded?: string) => Promise<void>;
}

/** How long one save may take in all. A guest's own time to answer is longer under emulation, and so is this. */
export const rescueTimeoutOf = ({ replyTimeoutMs }: Pick<Guest, 'replyTimeoutMs'>): number => 2 * replyTimeoutMs;

/** Saves one rig's work into the home: now and then while it runs, before that is replaced, and as the rig ends. */
export class Rescuer {
  private readonly inTurn = pLimit(1);
  private readonly saver: WorkSaver | undefined;
  private draft: Promise<Draft | undefined> | undefined;
  /** The routine save that is running, if one is. */
  private routine: AbortScope | undefined;
  private cancelNext: (() => void) | undefined;
  /** Resolves with the reason if the last save failed. */
  private lastSave: Promise<string | undefined> | undefined;
  private stopped = false;

  constructor(
    private readonly mailbox: Mailbox,
    saver: WorkSaver | undefined,
    private readonly services: RescueServices & { clock: Clock; log: Log },
  ) {
    const { spec } = mailbox.rig;
    this.saver = spec.discards_work || spec.image?.completing ? undefined : saver;
  }

  /** Whether the rig's end has yet to save its work. */
  get mustSave(): boolean {
    const { discarded, last, failure } = this.mailbox.rig.rescues;
    return this.saver !== undefined && this.mailbox.rig.machine !== null && !discarded && !last && failure === null;
  }

  /** Saves now and then. `running` gives the guest unless it is frozen or being replaced. */
  watch(running: () => Guest | undefined, waitMs = this.services.policy.everyMs): void {
    const { clock, policy } = this.services;
    if (!this.saver || this.stopped) return;
    const saveAndWait = async (): Promise<void> => {
      const startedAt = performance.now();
      using scope = (this.routine = new AbortScope());
      // A failure is ignored here: the next save tries again, and the last save reports one.
      await this.inTurn(async () => {
        const guest = running();
        if (guest && !scope.signal.aborted) await this.save(guest, scope.signal, true);
      }).catch(() => {});
      const owedMs = Math.min(LONGEST_WAIT_MS, (performance.now() - startedAt) / BUSY_SHARE);
      this.watch(running, Math.max(policy.everyMs, owedMs));
    };
    this.cancelNext = clock.after(waitMs, () => void saveAndWait());
  }

  /** Cancels a routine save, for when the machine is about to be frozen. */
  interrupt(): void {
    this.routine?.abort(undefined);
  }

  stop(): void {
    this.stopped = true;
    this.cancelNext?.();
    this.interrupt();
  }

  /** What a starting point came with is not the work of the rigs that start from it. */
  async dismissInherited(guest: Guest, signal: AbortSignal): Promise<void> {
    const outline = await this.saver?.look(guest, { signal, withinMs: guest.replyTimeoutMs, unlessBusy: false });
    if (outline) await this.saver?.dismiss(guest, outline.mark, signal);
  }

  /**
   * Rescues the work that `replace` is about to replace, unless the guest that `replace` returns has the same work.
   * Returns a sentence on how to get the rescue, or '' if there is none. If the save fails, `replace` runs all the
   * same.
   */
  keepReplaced(
    reason: RescueReason,
    guest: Guest,
    signal: AbortSignal,
    replace?: () => Promise<Guest | undefined>,
  ): Promise<string> {
    this.interrupt();
    return this.inTurn(async () => {
      const failure = this.saver && (await this.failureOf(this.save(guest, signal, false)));
      signal.throwIfAborted();
      const draft = this.saver && (await this.readDraft());
      const successor = await replace?.();
      const looking =
        draft && successor && this.bounded(successor, signal, (within) => this.look(successor, within, false));
      const isSame =
        draft !== undefined && (await Promise.resolve(looking).catch(() => undefined))?.mark === draft.mark;
      if (failure) await this.recordFailure(reason, failure);
      const id = draft && !isSame ? await this.promote(draft, reason) : undefined;
      const failed = failure ? `Its latest work could not be saved first: ${failure} ` : '';
      const what = failure ? 'Its work as it was a little earlier' : 'The work that this replaced';
      return `${failed}${id ? `${what} is saved. ${howToGet({ id, reason })}` : ''}`.trim();
    });
  }

  /** Brings the draft up to date, and tells whether that worked. `reach` gives the guest, running. */
  async saveNow(reach: () => Promise<Guest>, signal: AbortSignal): Promise<boolean> {
    if (!this.saver) return true;
    this.interrupt();
    const failure = await this.inTurn(() => this.failureOf(reach().then((guest) => this.save(guest, signal, false))));
    return failure === undefined;
  }

  /** Makes a rescue of the draft as it stands. Returns a sentence on how to get it, or '' if there is no work. */
  keepDraft(reason: RescueReason): Promise<string> {
    return this.inTurn(async () => {
      const draft = this.saver && (await this.readDraft());
      return draft ? `Its work is saved. ${howToGet({ id: await this.promote(draft, reason), reason })}` : '';
    });
  }

  /** Brings the draft up to date for the last time. `reach` gives the guest, running. It never rejects. */
  async saveLast(reach: () => Promise<Guest>): Promise<void> {
    this.stop();
    if (!this.mustSave) return;
    if (this.mailbox.rig.hibernation?.work_saved) this.lastSave ??= Promise.resolve(undefined);
    await (this.lastSave ??= this.inTurn(() =>
      this.failureOf(reach().then((guest) => this.save(guest, undefined, false))),
    ));
  }

  /** Once the machine has ended: makes the draft the rig's rescue, and tells of a last save that failed. */
  finish(reason: 'closed' | 'crashed'): Promise<void> {
    this.stop();
    return this.inTurn(async () => {
      const { id, rescues } = this.mailbox.rig;
      if (rescues.discarded && this.saver) await this.replaceDraft(undefined);
      if (rescues.discarded && rescues.count > 0) await this.services.review(id);
      if (!this.mustSave) return;
      const [failure, draft] = await Promise.all([this.lastSave, this.readDraft()]);
      if (draft) await this.promote(draft, this.lastSave && !failure ? 'closed' : reason);
      // After a crash the last save is expected to fail, so that is not recorded.
      if (failure && reason === 'closed') await this.recordFailure(reason, failure);
    });
  }

  private failureOf(saving: Promise<void>): Promise<string | undefined> {
    return saving.then(
      () => undefined,
      (error: unknown) => asRigyardError(guestError(error)).message,
    );
  }

  /** A guest is hostile input: it may answer slowly, without end, or not at all. */
  private async bounded<T>(
    guest: Guest,
    signal: AbortSignal | undefined,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const totalMs = rescueTimeoutOf(guest);
    const silenceMs = guest.replyTimeoutMs / 2;
    const late = (detail: string) => (): RigyardError => new RigyardError('guest_unresponsive', detail);
    using scope = new AbortScope(signal).abortAfter(totalMs, late(`It took over ${formatDuration(totalMs)}.`));
    let cancelPing = (): void => {};
    const ping = async (): Promise<void> => {
      using patience = new AbortScope(scope.signal);
      patience.abortAfter(silenceMs, late(`The guest did not answer within ${formatDuration(silenceMs)}.`));
      await unlessAborted(this.saver?.ping(guest, patience.signal) ?? Promise.resolve(), patience.signal);
      if (!scope.signal.aborted) cancelPing = this.services.clock.after(PING_MS, pingOrGiveUp);
    };
    const pingOrGiveUp = (): void => void ping().catch((error: unknown) => scope.abort(error));
    cancelPing = this.services.clock.after(PING_MS, pingOrGiveUp);
    try {
      return await unlessAborted(work(scope.signal), scope.signal);
    } finally {
      scope.abort(undefined);
      cancelPing();
    }
  }

  private async look(guest: Guest, signal: AbortSignal, unlessBusy: boolean): ReturnType<WorkSaver['look']> {
    return (await this.saver?.look(guest, { signal, withinMs: rescueTimeoutOf(guest) / 6, unlessBusy })) ?? null;
  }

  private async save(guest: Guest, signal: AbortSignal | undefined, unlessBusy: boolean): Promise<void> {
    const { saver, services, mailbox } = this;
    const { files, policy, clock } = services;
    const old = await this.readDraft();
    const draft = await this.bounded(guest, signal, async (within): Promise<Draft | undefined> => {
      const outline = await this.look(guest, within, unlessBusy);
      if (!outline || !saver) return undefined;
      const saved_at = isoTime(clock.now());
      if (outline.mark === old?.mark && (unlessBusy || old.lacking === 0)) return { ...old, saved_at };
      const limits = { withinMs: rescueTimeoutOf(guest) / 2, maxBytes: Math.min(LIMITS.carriedBytes, policy.maxBytes) };
      const { file, bytes, result } = await files.write(mailbox.rig.id, (write) =>
        saver.pack(guest, { ...limits, signal: within }, write),
      );
      return { ...outline, file, bytes, saved_at, lacking: result.lacking };
    });
    // If the new draft lacks commits that can no longer be read, the old draft is their last copy, so it is kept.
    if (draft && old && draft.refs < old.refs && draft.lacking > old.lacking) await this.promote(old, 'damaged');
    if (draft?.file === old?.file) this.draft = Promise.resolve(draft);
    else await this.replaceDraft(draft);
  }

  private readDraft(): Promise<Draft | undefined> {
    return (this.draft ??= this.services.files.draftOf(this.mailbox.rig.id));
  }

  private async replaceDraft(draft: Draft | undefined): Promise<void> {
    const { files } = this.services;
    const { id } = this.mailbox.rig;
    const old = await this.readDraft();
    if (!old && !draft) return;
    await files.setDraft(id, draft);
    this.draft = Promise.resolve(draft);
    // A server may have died after it made the draft a rescue, and before it noted that.
    if (old && old.file !== this.mailbox.rig.rescues.lastFile) await files.remove(id, old.file);
    if (!draft && this.mailbox.rig.rescues.count === 0) await files.keepOnly(id, []);
  }

  /** Returns the rescue's id. */
  private async promote(draft: Draft, reason: RescueReason): Promise<string> {
    const { policy, clock, hostId, review } = this.services;
    const terms = { reason, expiresAt: clock.now() + policy.maxAgeMs, hostId };
    const { id, rescues } = await this.mailbox.sendThroughOutage({ type: 'KeepDraft', draft, ...terms });
    await this.replaceDraft(undefined);
    await review();
    return `${id}-${rescues.count}`;
  }

  private async recordFailure(occasion: RescueReason, reason: string): Promise<void> {
    const since = this.mailbox.rig.version;
    await this.mailbox.sendThroughOutage({ type: 'RecordRescueFailure', data: { occasion, reason }, since });
  }
}
