import { Outage } from '../../events/store/store.js';
import type { RigEventData } from '../../events/streams.js';
import type { ActionContext, ActionResult, ParsedAction } from '../../plugin/action.js';
import { Guest } from '../../plugin/guest.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import type { ActionReply } from '../../protocol/action.js';
import { messageOf } from '../../protocol/errors.js';
import { authorOf, type Principal } from '../../protocol/principal.js';
import { may } from '../../protocol/rights.js';
import { hostQuestion, requireYes } from '../access/host-confirmation.js';
import { goneError, refusalOf } from '../access/permissions.js';
import type { Clock } from '../host/clock.js';
import { HibernationError } from '../lasting/hibernation-error.js';
import type { LiveRig } from '../rig/live-rig.js';
import type { Rig } from '../rig/rig.js';
import type { ActOptions, StartedAction } from './action-call.js';
import { cancelledError, explainFailure } from './action-failure.js';
import { ActionReporter } from './action-reporter.js';
import type { ActionsUnderWay } from './actions-under-way.js';
import { type OwnContext, RunningAction } from './running-action.js';
import { ActionInterrupted, HandedOver } from './suspension.js';

/** How long the reply to an action that has run waits for the store to take its outcome. */
const OUTCOME_MS = 20_000;

/** For an action on the saved machine of a hibernated rig. */
const NO_GUEST = new Guest(undefined, 0);

type Outcome = Omit<RigEventData<'ActionEnded'>, 'action_id' | 'action'>;

/** What running an action needs of the chokepoint. */
interface Runner {
  underWay: ActionsUnderWay;
  clock: Clock;
  act(live: LiveRig, caller: Principal, request: unknown, options: ActOptions): Promise<ActionReply>;
}

/** A plugin has cancelled the action, and wants another to run in its place. */
export class Superseded extends Error {
  readonly successor: ParsedAction;
  readonly supersedes: { action_id: string; plugin: string };

  constructor(action_id: string, { plugin, ...successor }: ParsedAction & { plugin: string }) {
    super(`The plugin ${plugin} put another action in its place.`);
    this.successor = successor;
    this.supersedes = { action_id, plugin };
  }
}

/** Runs an action to its end, and records its one outcome, unless a reload hands it over first. */
export async function runAction<Fields extends object>(
  started: StartedAction<Fields>,
  runner: Runner,
): Promise<ActionReply & Fields> {
  const { id, name, action, live, caller, scope, options, left } = started;
  const { underWay, clock } = runner;
  using watch = live.network?.watch(options.attended && may(caller, 'answer_asks') ? authorOf(caller) : undefined);
  watch?.refused.unshift(...(left?.refused ?? []));
  watch?.unreachable.unshift(...(left?.unreachable ?? []));
  const running = new RunningAction(started, clock);
  using reporter = new ActionReporter(started, running.gate, watch, clock);
  // The guest forgets a lasting stream when it is closed, so that happens only after the outcome is stored.
  using _lasting = { [Symbol.dispose]: () => running.lasting?.close() };

  async function end(outcome: Outcome): Promise<void> {
    reporter.collectNotices();
    const isUnread = options.signal?.aborted || action.streamOnly || started.isOrphan;
    await recordOutcome(started, clock, isUnread ? { ...outcome, unread: true } : outcome);
    if (live.ending.aborted) throw goneError(live.rig);
    // The log has the action as cancelled or interrupted, whatever it has done.
    if (scope.signal.reason instanceof HibernationError) throw scope.signal.reason;
  }

  let guest: Guest | undefined;
  let result: ActionResult<Fields>;
  underWay.add(id, running);
  try {
    if (!left) options.onStarted?.(id);
    if (!(started.isMachineAction && live.rig.hibernation))
      guest = await unlessAborted(live.guest(), running.brokenOff);
    // An action that runs in the guest already has to be found there, even to be cancelled.
    if (left) reporter.noteRecordingResumed();
    else scope.signal.throwIfAborted();
    result = await workOn(guest ?? NO_GUEST, started, running, runner);
  } catch (error) {
    if (running.suspended && running.lasting) {
      const { position, state } = running.lasting;
      const { refused = [], unreachable = [] } = watch ?? {};
      throw new HandedOver({ actionId: id, position, state, refused, unreachable, inputHead: running.gate.head });
    }
    if (running.successor) {
      const superseded = new Superseded(id, running.successor);
      running[Symbol.dispose]();
      await recordOutcome(started, clock, { outcome: 'cancelled', code: 'superseded', unread: true });
      reporter.recordInputOnly(superseded.message);
      throw superseded;
    }
    const isCancelled =
      scope.signal.aborted && !live.ending.aborted && !(scope.signal.reason instanceof HibernationError);
    const failure = isCancelled ? cancelledError(name) : await explainFailure(live, guest, error, scope.signal);
    if (error === live.stall?.reason) scope.abort(error);
    const failed = error instanceof ActionInterrupted ? 'interrupted' : 'error';
    await end({ outcome: failure.code === 'cancelled' ? 'cancelled' : failed, code: failure.code });
    throw reporter.failure(failure);
  } finally {
    underWay.running.delete(id);
    running[Symbol.dispose]();
  }
  await end({ outcome: result.cancelled ? 'cancelled' : 'ok', result: result.record });
  return reporter.reply(result);
}

/** A machine stalls while the host's disk is full. That ends most actions, but a command in the guest waits it out. */
async function workOn<Fields extends object>(
  guest: Guest,
  started: StartedAction<Fields>,
  running: RunningAction,
  runner: Runner,
): Promise<ActionResult<Fields>> {
  const { action, live, options, left, isMachineAction } = started;
  using brokenOff = new AbortScope(running.brokenOff, isMachineAction || action.resume ? undefined : live.stall);
  using stalled = new AbortScope(action.resume && live.stall);
  if (!left) stalled.signal.throwIfAborted();
  stalled.signal.addEventListener('abort', () => {
    running.progress(messageOf(stalled.signal.reason));
    started.isOrphan ||= options.onStall !== undefined;
    options.onStall?.(stalled.signal.reason);
  });
  const context = { ...rigContextOf(started, runner), ...running.contextOn(guest) };
  return await unlessAborted(started.work(context, running.gate), brokenOff.signal);
}

/** In an outage the caller is told after a while, and the outcome is stored once the store is back. */
async function recordOutcome({ id, name, live, caller }: StartedAction, clock: Clock, outcome: Outcome): Promise<void> {
  const { mailbox } = live;
  using patience = new AbortScope();
  const detail = (): string =>
    `The ${name} action ran, but its outcome is not yet recorded. Look at the rig before you run it again. ${mailbox.outage?.message ?? 'The database does not answer.'}`;
  patience.defer(clock.after(OUTCOME_MS, () => patience.abort(new Outage(detail()))));
  const data = { action_id: id, action: name, ...outcome };
  await unlessAborted(mailbox.sendThroughOutage({ type: 'EndAction', caller, data }), patience.signal);
}

/** What any action is told of its rig, whether that is live or gone. */
export function rigFactsOf(
  { id, workspace, conversation, spec }: Rig,
  privateFolders: readonly string[],
): ActionContext['rig'] {
  const { worktree, include = [], local_worktree } = spec;
  return { id, workspace, conversation, worktree, include, isUploaded: local_worktree !== null, privateFolders };
}

function rigContextOf(
  { live, caller, scope: { signal } }: StartedAction,
  runner: Runner,
): Omit<ActionContext, keyof OwnContext> {
  const { neighbour } = live;
  const by = authorOf(caller);
  return {
    signal,
    by,
    recording: live.recorder.tape,
    rig: rigFactsOf(live.rig, live.privateFolders),
    rescues: live.rescuesOf(caller),
    neighbour: neighbour && {
      worktree: neighbour.rig.spec.worktree,
      requireFolder: () => neighbour.rescuesOf(caller).requireFolder(),
      act: (request, io) => runner.act(neighbour, caller, request, { signal, io }),
    },
    refusal: () => refusalOf(live.rig, caller, true),
    requireOwnersApproval: (what) => requireYes(live.mailbox, by, hostQuestion(by, what)),
  };
}
