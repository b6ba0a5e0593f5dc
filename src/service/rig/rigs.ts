import { goneError, holdsControl, requireMayChangeOrOverrule } from '../../actors/access/permissions.js';
import type { ActOptions } from '../../actors/actions/action-call.js';
import { runView, type Viewer } from '../../actors/actions/viewing.js';
import type { LiveRig } from '../../actors/rig/live-rig.js';
import { replay } from '../../actors/rig/replay.js';
import { isLive, type Rig } from '../../actors/rig/rig.js';
import { watchAppends } from '../../events/store/appends.js';
import { rigInfoOf } from '../../projections/rig-info.js';
import { unlessAborted } from '../../protocol/abort.js';
import type { ActionReply } from '../../protocol/action.js';
import { RigyardError } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';
import { isOver, type RigStatus } from '../../protocol/rig.js';
import { requireRight } from '../../protocol/rights.js';
import { noSuchRig } from '../access/rig-access.js';
import type { Actors } from '../create-actors.js';

/** Longer than any host takes to send its next heartbeat. */
const GIVE_UP_MS = 60_000;

type Parts = Pick<Actors, 'core' | 'lives' | 'chokepoint' | 'rescues' | 'rigAccess' | 'unfinished'>;

/** What a caller can do with the rigs that they can see. */
export class Rigs {
  constructor(private readonly parts: Parts) {}

  async list(caller: Principal): Promise<RigStatus[]> {
    return (await this.parts.unfinished())
      .filter((rig) => isLive(rig.state) && this.parts.rigAccess.sees(caller, rig))
      .map(rigInfoOf);
  }

  async get(caller: Principal, id: string, version?: number): Promise<RigStatus> {
    const { rig } = await this.find(caller, id);
    if (version === undefined) return rigInfoOf(rig);
    const past = version <= rig.version ? await replay(this.parts.core.store, id, version) : undefined;
    if (!past) throw new RigyardError('not_found', `version: this rig has versions 1 to ${rig.version}.`);
    return rigInfoOf(past);
  }

  /** The rig once it is past that version, or as it stands when the signal aborts. */
  async changed(caller: Principal, id: string, version: number, signal: AbortSignal): Promise<RigStatus> {
    const { rig, live } = await this.find(caller, id);
    const isNewer = (now: Rig): boolean => now.version > version;
    const waiting = live ? live.mailbox.until(isNewer, signal) : this.untilInLog(rig, isNewer, signal);
    return rigInfoOf(
      await waiting.catch((error: unknown) => (signal.aborted ? (live?.rig ?? rig) : Promise.reject(error))),
    );
  }

  async booted(caller: Principal, id: string, signal: AbortSignal): Promise<RigStatus> {
    const { rig, live } = await this.find(caller, id);
    return rigInfoOf(await (live?.booted(signal) ?? this.untilInLog(rig, ({ state }) => state !== 'booting', signal)));
  }

  /** Throws unless the caller can see the rig and it is live. */
  async require(caller: Principal, id: string): Promise<void> {
    await this.live(caller, id);
  }

  /** Like `require`, but a closed rig passes if the caller may open one of its rescues. */
  async requireActable(caller: Principal, id: string): Promise<void> {
    await this.live(caller, id).catch(async (error: unknown) => {
      if ((await this.parts.rescues.list(caller, id)).length === 0) throw await this.explainGone(caller, id, error);
    });
  }

  /** Resolves when the rig is gone. With `discard`, none of its work is rescued. */
  async close(caller: Principal, id: string, discard = false): Promise<RigStatus> {
    const { rig, live } = await this.find(caller, id);
    requireRight(caller, 'change_rigs');
    this.parts.rigAccess.requireReach(caller, rig);
    if (!live && isLive(rig.state)) return rigInfoOf(await this.giveUp(caller, rig, discard));
    await live?.mailbox.send({ type: 'Close', caller, discard });
    return rigInfoOf(live ? await live.gone : rig);
  }

  /** Resolves when the machine is frozen. */
  async park(caller: Principal, id: string, signal: AbortSignal): Promise<RigStatus> {
    const live = await this.live(caller, id);
    await live.booted(signal);
    const parked = await live.mailbox.send({ type: 'Park', caller });
    await live.settled();
    return rigInfoOf(parked);
  }

  async control(caller: Principal, id: string, type: 'TakeControl' | 'ReleaseControl'): Promise<RigStatus> {
    return rigInfoOf(await (await this.live(caller, id)).mailbox.send({ type, caller }));
  }

  async act(caller: Principal, id: string, request: unknown, options: ActOptions): Promise<ActionReply> {
    const live = await this.live(caller, id).catch(async (error: unknown) => {
      const isGone = error instanceof RigyardError && (error.code === 'rig_closed' || error.code === 'not_found');
      const reply = isGone && (await this.parts.rescues.act(caller, id, request, options));
      if (!reply) throw await this.explainGone(caller, id, error);
      return { reply };
    });
    return 'reply' in live ? live.reply : this.parts.chokepoint.act(live, caller, request, options);
  }

  async cancel(caller: Principal, id: string, actionId: string): Promise<void> {
    this.parts.chokepoint.cancel(await this.live(caller, id), caller, actionId);
  }

  async view(caller: Principal, id: string, name: string, query: unknown, viewer: Viewer): Promise<void> {
    return runView(await this.live(caller, id), caller, this.parts.chokepoint, name, query, viewer);
  }

  async live(caller: Principal, id: string): Promise<LiveRig> {
    const { rig, live } = await this.find(caller, id);
    this.parts.rigAccess.requireReach(caller, rig);
    // The error says what became of the rig's work, which is known only once the rig is gone.
    if (!live || !isLive(rig.state)) throw goneError(live?.rescuer.mustSave ? await live.gone : rig);
    // Whoever uses a browser uses the ports of the terminal rig beside it.
    if (live.neighbour) this.parts.rigAccess.requireReach(caller, live.neighbour.rig);
    return live;
  }

  /** Finds a rig that the caller can see. A request by the person in control also keeps their control from lapsing. */
  async find(caller: Principal, id: string): Promise<{ rig: Rig; live: LiveRig | undefined }> {
    const live = this.parts.lives.get(id);
    // If this host was cut off, another may have taken the rig over.
    await live?.mailbox.sync();
    const rig = live?.rig ?? (await replay(this.parts.core.store, id));
    if (!rig || !this.parts.rigAccess.sees(caller, rig)) throw noSuchRig(id);
    if (live && holdsControl(rig, caller)) live.holderSeenAt = this.parts.core.clock.now();
    return { rig, live };
  }

  /** A lasting rig waits for its host, unless it is discarded while that is down. Another host then records its end. */
  private async giveUp(caller: Principal, rig: Rig, discard: boolean): Promise<Rig> {
    const { claims, lease } = this.parts.core;
    if (!discard || !rig.spec.lasting || (await lease.find(rig.spec.host.id))?.state === 'up') throw goneError(rig);
    requireMayChangeOrOverrule(rig, caller);
    await claims.setLasting(rig.id, false);
    const patience = AbortSignal.timeout(GIVE_UP_MS);
    return this.untilInLog(rig, () => false, patience).catch(() => Promise.reject(goneError(rig)));
  }

  /** A rig's own events do not tell that its rescue has since gone, or that it is not the caller's. */
  private async explainGone(caller: Principal, id: string, error: unknown): Promise<unknown> {
    if (!(error instanceof RigyardError) || error.code !== 'rig_closed') return error;
    const { rig } = await this.find(caller, id);
    const { last } = rig.rescues;
    if (!last || (await this.parts.rescues.list(caller, id)).some((each) => each.id === last.id)) return error;
    const { message, guestText } = goneError({ ...rig, rescues: { ...rig.rescues, last: null } });
    return new RigyardError(
      'rig_closed',
      `${message} Its work was saved, but is no longer kept, or is not open to you.`,
      guestText,
    );
  }

  /** Waits for a condition on a rig of another host, by following the log. */
  private async untilInLog(from: Rig, holds: (rig: Rig) => boolean, signal: AbortSignal): Promise<Rig> {
    const { store } = this.parts.core;
    using appends = watchAppends(store);
    for (let rig = from; ; ) {
      const appended = appends.next();
      rig = (await this.parts.unfinished()).find(({ id }) => id === from.id) ?? (await replay(store, from.id)) ?? rig;
      if (holds(rig) || isOver(rig.state)) return rig;
      await unlessAborted(appended, signal);
    }
  }
}
