import { goneError } from '../../actors/access/permissions.js';
import type { ActOptions } from '../../actors/actions/action-call.js';
import { HandedOver } from '../../actors/actions/suspension.js';
import type { Log } from '../../actors/host/log.js';
import type { Chokepoint } from '../../actors/rig/chokepoint.js';
import type { LiveRig } from '../../actors/rig/live-rig.js';
import type { ActionIo } from '../../plugin/action.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import type { ActionReply } from '../../protocol/action.js';
import { asRigyardError, errnoOf, RigyardError } from '../../protocol/errors.js';
import { bytesOf, DATA_CHANNEL, type LinkStream, STDERR_CHANNEL } from '../../protocol/link.js';
import { type Principal, SERVER } from '../../protocol/principal.js';
import type { Actors } from '../create-actors.js';
import type { Rigs } from '../rig/rigs.js';
import type { OfferedAction, Predecessor } from './predecessor.js';
import { type ActionOffer, type Report, sendValue } from './wire.js';

/**
 * When a predecessor's stream closes, its action is cancelled only after this long. If the whole server is being
 * killed, this process ends first, and the command goes on.
 */
const HANG_UP_MS = 2000;

type Parts = Pick<Actors, 'chokepoint' | 'lives' | 'sessions'> & { rigs: Rigs; log: Log };

function ioOver(stream: LinkStream, report: (report: Report) => void): ActionIo {
  return {
    input: bytesOf(stream),
    announce: ({ mode }) => report({ type: 'announce', mode }),
    output(channel, bytes, signal) {
      // With the stream gone, the action is about to be cancelled.
      const sent = stream.send(bytes, channel === 'stderr' ? STDERR_CHANNEL : DATA_CHANNEL).catch(() => {});
      return unlessAborted(sent, signal);
    },
  };
}

/** Whether a new server can learn how the action ends, even though its caller went with the last server. */
function outlivesCaller(live: LiveRig, actionId: string): boolean {
  const { action = '', by } = live.rig.actions[actionId] ?? {};
  return by?.kind !== 'system' && live.surface.definition.actions[action]?.stateAfterCrash !== undefined;
}

/** Follows such an action to its end. It rejects as the caller's request would have. */
async function resumeOrphan(chokepoint: Chokepoint, live: LiveRig, actionId: string): Promise<void> {
  const found = live.rig.actions[actionId];
  if (!found) return;
  const { name, kind, person = null } = found.by;
  // This caller only puts the author's name on the outcome.
  const caller: Principal = { ...SERVER, name, kind: kind === 'person' ? kind : 'agent', person, role: 'viewer' };
  const state = live.surface.definition.actions[found.action]?.stateAfterCrash?.();
  const suspension = { actionId, position: undefined, state, refused: [], unreachable: [] };
  await chokepoint.resume(live, caller, suspension, { follows: true });
}

/** The actions that earlier servers began or were asked for, and that this one runs to their ends. */
export class AdoptedActions {
  /** The running actions whose callers still wait, by id. */
  private readonly awaited: ReadonlySet<string>;
  private markOpen = (): void => {};
  private readonly opened = new Promise<void>((resolve) => (this.markOpen = resolve));
  private replies = 0;

  constructor(
    private readonly parts: Parts,
    private readonly predecessors: readonly Predecessor[],
  ) {
    const works = predecessors.flatMap(({ offered }) => offered.map(({ offer }) => offer.work));
    this.awaited = new Set(works.flatMap((work) => ('suspension' in work ? work.suspension.actionId : [])));
  }

  /** Whether a predecessor has yet to read the final report of one of its actions. */
  get isReplying(): boolean {
    return this.replies > 0;
  }

  /** Those of a rig's running actions that `resumeAll` goes on with. */
  resumedIn(live: LiveRig): string[] {
    return Object.keys(live.rig.actions).filter((id) => this.awaited.has(id) || outlivesCaller(live, id));
  }

  resumeAll(): void {
    const { chokepoint, lives, log } = this.parts;
    for (const live of lives.all()) {
      for (const id of this.resumedIn(live).filter((each) => !this.awaited.has(each))) {
        resumeOrphan(chokepoint, live, id).catch((err: unknown) => {
          if (errnoOf(err) === 'internal') log.error({ err, rig: live.rig.id }, 'An action was not taken up');
        });
      }
    }
    for (const predecessor of this.predecessors) predecessor.onOffer((action) => void this.serve(action));
  }

  /** Actions that had not begun wait for this, as any request does, since the policies have to start first. */
  open(): void {
    this.markOpen();
  }

  private async serve({ offer, stream, cancelled }: OfferedAction): Promise<void> {
    const { sessions, log } = this.parts;
    // If the predecessor has gone, the action learns of it by its signal.
    const report = (value: Report): void => void sendValue(stream, value).catch(() => {});
    const closed = new Promise((resolve) =>
      stream.closed.aborted ? resolve(undefined) : stream.closed.addEventListener('abort', resolve),
    );
    using scope = new AbortScope(cancelled);
    void closed.then(() =>
      setTimeout(() => scope.abort(new RigyardError('cancelled', 'The caller hung up.')), HANG_UP_MS).unref(),
    );
    let tokenEnded: unknown;
    const endWithToken = (error: unknown): void => {
      if (errnoOf(error) !== 'reloading') scope.abort((tokenEnded = error));
    };
    using _watch = sessions.watch(offer.session, endWithToken);
    const failure = (error: unknown): Report => {
      const known = asRigyardError(tokenEnded ?? error);
      if (known.code === 'internal') log.error({ err: known.cause ?? known }, 'A request failed');
      return { type: 'problem', problem: known.toProblem() };
    };

    this.replies++;
    const last = await this.run(offer, {
      signal: scope.signal,
      io: offer.streams ? ioOver(stream, report) : undefined,
      attended: offer.attended,
      watchUrl: offer.watchUrl,
      follows: true,
      onStarted: (actionId) => report({ type: 'started', actionId }),
      onProgress: (text) => report({ type: 'progress', text }),
      onInputWanted: (fromByte) => report({ type: 'input_wanted', fromByte }),
    }).then(
      (reply): Report => (tokenEnded ? failure(tokenEnded) : { type: 'reply', reply }),
      (error: unknown): Report =>
        error instanceof HandedOver ? { type: 'handed_over', suspension: error.suspension } : failure(error),
    );
    // A plugin's fields may hold values that can be turned into JSON, but not serialised as they are.
    await sendValue(stream, last).catch(() => stream.closed.aborted || report(JSON.parse(JSON.stringify(last))));
    await closed;
    this.replies--;
  }

  private async run({ session: { caller }, rig, work }: ActionOffer, options: ActOptions): Promise<ActionReply> {
    const { chokepoint, lives, rigs } = this.parts;
    if ('suspension' in work) {
      const live = lives.get(rig);
      if (!live) throw goneError((await rigs.find(caller, rig)).rig);
      return chokepoint.resume(live, caller, work.suspension, options);
    }
    await this.opened;
    chokepoint.underWay.leaving.throwIfAborted();
    options.onInputWanted?.(0);
    return rigs.act(caller, rig, work.request, options);
  }
}
