import { Outage } from '../../events/store/store.js';
import type { RigEventData } from '../../events/streams.js';
import { parseAction } from '../../plugin/action-input.js';
import type { Action, ActionContext, ActionIo, ActionResult } from '../../plugin/action.js';
import type { Guest } from '../../plugin/guest.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import type { ActionReply } from '../../protocol/action.js';
import { messageOf, RigyardError } from '../../protocol/errors.js';
import { modelText, plainText } from '../../protocol/model-text.js';
import { authorOf, type Principal, sameAuthor, SERVER } from '../../protocol/principal.js';
import { may } from '../../protocol/rights.js';
import { hostQuestion, phoneRefusal, requireYes } from '../access/host-confirmation.js';
import { goneError, holdsControl, readRefusal, refusalOf } from '../access/permissions.js';
import { cancelledError, explainFailure } from '../actions/action-failure.js';
import { ActionsUnderWay } from '../actions/actions-under-way.js';
import type { InputGate } from '../actions/input-gate.js';
import { LastingStream } from '../actions/lasting-stream.js';
import { egressReport, lifetimeWarning, noticesFor } from '../actions/notices.js';
import type { AttemptedAction, Policies } from '../actions/policies.js';
import { releaseOnStall } from '../actions/release-on-stall.js';
import { type OwnContext, RunningAction } from '../actions/running-action.js';
import { ActionInterrupted, HandedOver, interruptedByReload, type Suspension } from '../actions/suspension.js';
import { newId } from '../host/ids.js';
import type { Clock } from '../host/machine.js';
import type { Clipboards } from '../workspace/clipboards.js';
import type { LiveRig } from './live-rig.js';

/** How long the reply to an action that has run waits for the store to take its outcome. */
const OUTCOME_MS = 20_000;

export interface ActOptions {
  /** Cancels the action. */
  signal?: AbortSignal;
  io?: ActionIo;
  /** The caller is there to answer, so a connection that no rule allows waits on an ask. */
  attended?: boolean;
  onStarted?: (actionId: string) => void;
  onProgress?: (text: string) => void;
  /** Where a person can watch the rig. An agent's first reply passes it on. */
  watchUrl?: string;
  /** At a reload the caller takes a `HandedOver` to the next server. */
  follows?: boolean;
  /** The caller leaves if the machine stalls, and its command goes on. */
  onStall?: (reason: unknown) => void;
}

/** An action of the server's own, on the machine itself. The control lock stops it even if it changes nothing there. */
export interface Deed<Fields extends object> {
  name: string;
  mutates: boolean;
  input: Record<string, unknown>;
  /** Why this rig cannot take it. */
  barred: RigyardError | undefined;
  run(signal: AbortSignal): Promise<ActionResult<Fields>>;
}

type Performance = {
  name: string;
  action: Pick<
    Action,
    'mutates' | 'watches' | 'record' | 'run' | 'clipboard' | 'streamOnly' | 'streamsArchive' | 'steps' | 'resume'
  >;
  input: Record<string, unknown>;
  deed?: Pick<Deed<object>, 'barred'>;
  supersedes?: RigEventData<'ActionStarted'>['supersedes'];
};

/** An action whose start is in the log. */
interface Begun {
  id: string;
  name: string;
  action: Pick<Action, 'mutates' | 'streamOnly' | 'streamsArchive' | 'resume'>;
  /** It is the server's own. */
  isDeed?: boolean;
  /** Its reply is kept out of the recording. */
  isPrivate?: boolean;
  /** What an earlier server left of it. */
  left?: { stream: LastingStream } & Pick<Suspension, 'refused' | 'unreachable' | 'inputHead'>;
  /** No one waits for its reply. */
  isOrphan?: boolean;
  work(context: ActionContext, gate: InputGate): Promise<ActionResult>;
}

/** What it takes to go on with an action. The caller's input is asked for once the guest has said how much it has. */
export interface Resumption extends ActOptions {
  onInputWanted?(fromByte: number): void;
}

function triedIn({ name, action, input }: Performance): AttemptedAction[] {
  const own = { action: name, input, recorded: action.record(input), mutates: action.mutates };
  return [own, ...(action.steps?.(input) ?? []).flatMap(triedIn)];
}

/** Every action from every front passes through here. */
export class Chokepoint {
  readonly underWay = new ActionsUnderWay();
  private readonly running = this.underWay.running;
  private readonly clipboards: Clipboards;
  readonly policies: Policies;
  private readonly clock: Clock;

  constructor(clipboards: Clipboards, policies: Policies, clock: Clock) {
    this.policies = policies;
    this.clock = clock;
    this.clipboards = clipboards;
  }

  /** Checks role, state and the control lock, wakes a parked rig, runs the action, and records its one outcome. */
  async act(live: LiveRig, caller: Principal, request: unknown, options: ActOptions = {}): Promise<ActionReply> {
    const parsed = parseAction(live.surface.definition, request, options.io !== undefined);
    const perform = (given: ActOptions): Promise<ActionReply> =>
      this.underWay.track(this.perform(live, caller, parsed, given));
    // A caller that streams is told of a stall as progress, and waits.
    if (options.io || !parsed.action.resume) return perform(options);
    return releaseOnStall(options.signal, (signal, onStall) => perform({ ...options, signal, onStall }));
  }

  /** The same, for a fork, a checkpoint or a rewind. */
  do<Fields extends object>(
    live: LiveRig,
    caller: Principal,
    deed: Deed<Fields>,
    options: ActOptions,
  ): Promise<ActionReply & Fields> {
    const { name, mutates, input } = deed;
    const action: Performance['action'] = { mutates, record: () => input, run: (_, { signal }) => deed.run(signal) };
    const performed = this.perform(live, caller, { name, action, input, deed }, options);
    return this.underWay.track(performed) as Promise<ActionReply & Fields>;
  }

  /** Goes on with an action that the last server suspended, and records its one outcome. */
  resume(live: LiveRig, caller: Principal, suspension: Suspension, options: Resumption): Promise<ActionReply> {
    return this.underWay.track(this.takeUp(live, caller, suspension, options));
  }

  /** Whether `resumeOrphan` can learn how that action ends. */
  outlivesCaller(live: LiveRig, actionId: string): boolean {
    const { action = '', by } = live.rig.actions[actionId] ?? {};
    return by?.kind !== 'system' && live.surface.definition.actions[action]?.stateAfterCrash !== undefined;
  }

  /** The same for one whose caller went with the last server. It rejects as the caller's request would have. */
  async resumeOrphan(live: LiveRig, actionId: string): Promise<void> {
    const found = live.rig.actions[actionId];
    if (!found) return;
    const { name, kind, person = null } = found.by;
    // It only puts the author's name on the outcome.
    const caller: Principal = { ...SERVER, name, kind: kind === 'person' ? kind : 'agent', person, role: 'viewer' };
    const state = live.surface.definition.actions[found.action]?.stateAfterCrash?.();
    const suspension = { actionId, position: undefined, state, refused: [], unreachable: [] };
    await this.resume(live, caller, suspension, { follows: true });
  }

  find(actionId: string): RunningAction | undefined {
    return this.running.get(actionId);
  }

  /** Anyone may cancel their own action, even under the control lock. Cancelling another's is a mutation. */
  cancel(live: LiveRig, caller: Principal, actionId: string): void {
    const found = this.running.get(actionId);
    const running = found && live.rig.actions[actionId];
    if (!running)
      throw new RigyardError('not_found', 'No such action is running on this rig. It may have ended already.');
    const own = sameAuthor(running.by, authorOf(caller)) || holdsControl(live.rig, caller);
    const refusal = refusalOf(live.rig, caller, !own);
    if (refusal) throw refusal;
    found.cancel();
  }

  private async perform(
    live: LiveRig,
    caller: Principal,
    performance: Performance,
    options: ActOptions,
  ): Promise<ActionReply> {
    const { name, action, input, deed, supersedes } = performance;
    const action_id = newId('act');
    using scope = new AbortScope(options.signal, live.ending);
    // One that takes the place of another has begun, as its caller sees it.
    const leaving = options.follows && !supersedes ? this.underWay.leaving : undefined;
    using waiting = new AbortScope(scope.signal, leaving);
    await live.booted(waiting.signal).catch(() => {
      if (!scope.signal.aborted) leaving?.throwIfAborted();
      throw live.ending.aborted ? goneError(live.rig) : cancelledError(name);
    });

    const started = { action_id, action: name, mutates: action.mutates, input: action.record(input), supersedes };
    const crossings = action.clipboard?.(input) ?? [];
    const barred =
      deed?.barred ??
      readRefusal(caller, action, input) ??
      (await phoneRefusal(live.mailbox, live.surface, caller)) ??
      (await this.clipboards.refusal(caller, crossings)) ??
      // No person is asked about what would be refused anyway.
      refusalOf(live.rig, caller, action.mutates || deed !== undefined) ??
      (await this.policies.refusal(
        { live, caller, signal: waiting.signal, patient: options.io !== undefined },
        triedIn(performance),
      ));
    leaving?.throwIfAborted();
    await live.mailbox.send({ type: 'StartAction', caller, data: started, barred, guarded: deed !== undefined });
    const work: Begun['work'] = (context) => action.run(input, context);
    const begun = { id: action_id, name, action, isDeed: deed !== undefined, isPrivate: crossings.length > 0, work };
    return await this.conclude(live, caller, begun, scope, options);
  }

  private async takeUp(
    live: LiveRig,
    caller: Principal,
    { actionId: id, position, state, ...left }: Suspension,
    options: Resumption,
  ): Promise<ActionReply> {
    const name = live.rig.actions[id]?.action;
    if (name === undefined) throw live.ending.aborted ? goneError(live.rig) : interruptedByReload('the action');
    const action: Begun['action'] = live.surface.definition.actions[name] ?? { mutates: true };
    const stream = new LastingStream(state, { position });
    using scope = new AbortScope(options.signal, live.ending);
    const work: Begun['work'] = async (context, gate) => {
      const inputBytes = await stream.attach(context.guest, id, scope.signal);
      if (!action.resume) throw interruptedByReload(name);
      gate.resumeAt(inputBytes);
      options.onInputWanted?.(inputBytes);
      return action.resume({ stream, state, inputBytes }, context);
    };
    const begun = { id, name, action, left: { ...left, stream }, isOrphan: position === undefined, work };
    return await this.conclude(live, caller, begun, scope, options);
  }

  /** Runs an action to its end, and records its one outcome, unless it is handed over first. */
  private async conclude(
    live: LiveRig,
    caller: Principal,
    begun: Begun,
    scope: AbortScope,
    options: ActOptions,
  ): Promise<ActionReply> {
    const { id: action_id, name, action, left, isDeed = false } = begun;
    const { recorder } = live;
    let { changes } = recorder;
    const keep = (text: string, typed = action.streamsArchive ? undefined : gate.text): void => {
      if (begun.isPrivate || recorder.changes !== changes) return;
      recorder.tape.result(action_id, text, caller.kind === 'agent' ? typed : undefined);
    };

    let warning: string | undefined;
    const end = async (outcome: Omit<RigEventData<'ActionEnded'>, 'action_id' | 'action'>): Promise<string[]> => {
      const notices = noticesFor(live.rig, caller, options.watchUrl);
      const unread = options.signal?.aborted || action.streamOnly || begun.isOrphan ? { unread: true as const } : {};
      await this.recordEnd(live, caller, { action_id, action: name, ...outcome, ...unread });
      if (live.ending.aborted) throw goneError(live.rig);
      warning = lifetimeWarning(live.rig, this.clock.now(), live.rescuer.isOwed);
      return warning ? [warning, ...notices] : notices;
    };

    const attends = options.attended && may(caller, 'answer_asks') ? authorOf(caller) : undefined;
    using watch = live.network?.watch(attends);
    watch?.refused.unshift(...(left?.refused ?? []));
    watch?.unreachable.unshift(...(left?.unreachable ?? []));
    let result: ActionResult;
    let guest: Guest | undefined;
    const { io, onProgress } = options;
    const resumable = options.follows === true && action.resume !== undefined;
    const running = new RunningAction(
      { id: action_id, name, live, scope, io, onProgress, isOwn: isDeed, resumable, caller, mutates: action.mutates },
      this.clock,
    );
    running.lasting = left?.stream;
    const { gate } = running;
    if (left?.inputHead) gate.head = left.inputHead;
    // An action that its rig's end cuts off has no result, but the recording keeps what it was given.
    using cutOff = new AbortScope(live.ending);
    cutOff.signal.addEventListener('abort', () => gate.bytes > 0 && keep('The rig ended while this ran.'));
    // The guest forgets the stream at its close, so that comes after the outcome is stored.
    using _lasting = { [Symbol.dispose]: () => running.lasting?.close() };
    this.underWay.add(action_id, running);
    try {
      if (!left) options.onStarted?.(action_id);
      guest = await unlessAborted(live.guest(), running.brokenOff);
      // One that runs in the guest already has to be found there, even to be cancelled. Its recording has just resumed.
      if (left) ({ changes } = recorder);
      else scope.signal.throwIfAborted();
      // A deed ends by itself, since it asks nothing of the guest.
      using brokenOff = new AbortScope(running.brokenOff, isDeed || action.resume ? undefined : live.stall);
      // A command that runs in the guest waits out a stall.
      using stalled = new AbortScope(action.resume && live.stall);
      if (!left) stalled.signal.throwIfAborted();
      stalled.signal.addEventListener('abort', () => {
        running.progress(messageOf(stalled.signal.reason));
        begun.isOrphan ||= options.onStall !== undefined;
        options.onStall?.(stalled.signal.reason);
      });
      result = await unlessAborted(
        begun.work({ ...this.surroundings(live, caller, scope.signal), ...running.contextOn(guest) }, gate),
        brokenOff.signal,
      );
    } catch (error) {
      if (running.suspended && running.lasting) {
        const { position, state } = running.lasting;
        const { refused = [], unreachable = [] } = watch ?? {};
        throw new HandedOver({ actionId: action_id, position, state, refused, unreachable, inputHead: gate.head });
      }
      if (running.successor) {
        const { plugin, ...successor } = running.successor;
        running[Symbol.dispose]();
        const outcome = { action_id, action: name, outcome: 'cancelled', code: 'superseded', unread: true } as const;
        await this.recordEnd(live, caller, outcome);
        if (gate.bytes > 0) keep(`The plugin ${plugin} put another action in its place.`);
        return this.perform(live, caller, { ...successor, supersedes: { action_id, plugin } }, options);
      }
      const { code, message, guestText, cause } =
        scope.signal.aborted && !live.ending.aborted ? cancelledError(name) : await explainFailure(live, guest, error);
      if (error === live.stall?.reason) scope.abort(error);
      const failed = error instanceof ActionInterrupted ? 'interrupted' : 'error';
      const notices = await end({ outcome: code === 'cancelled' ? 'cancelled' : failed, code });
      const network = egressReport(watch, caller);
      const said = [guestText, network.text.text && `network:\n${network.text.text}`].filter(Boolean).join('\n');
      const detail = [message, ...notices, ...network.lines].join('\n');
      keep(plainText(message, [{ label: 'error', text: said }]));
      throw Object.assign(new RigyardError(code, detail, said || undefined), { cause });
    } finally {
      this.running.delete(action_id);
      running[Symbol.dispose]();
    }
    const notices = await end({ outcome: result.cancelled ? 'cancelled' : 'ok', result: result.record });
    const network = egressReport(watch, caller);
    keep(plainText(result.summary, [...(result.guestTexts ?? []), network.text]), result.typed);
    const text = modelText(
      [...notices, result.summary, ...network.lines],
      [...(result.guestTexts ?? []), network.text],
    );
    return {
      ...result.fields,
      action_id,
      text,
      ...(warning ? { warning } : {}),
      ...(watch?.refused.length ? { refused: watch.refused } : {}),
      ...(watch?.unreachable.length ? { unreachable: watch.unreachable } : {}),
    };
  }

  /** The outcome is stored once the store is back, however long after its caller was told. */
  private async recordEnd({ mailbox }: LiveRig, caller: Principal, data: RigEventData<'ActionEnded'>): Promise<void> {
    using patience = new AbortScope();
    const detail = (): string =>
      `The ${data.action} action ran, but its outcome is not yet recorded. Look at the rig before you run it again. ${mailbox.outage?.message ?? 'The database does not answer.'}`;
    patience.defer(this.clock.after(OUTCOME_MS, () => patience.abort(new Outage(detail()))));
    await unlessAborted(mailbox.sendThroughOutage({ type: 'EndAction', caller, data }), patience.signal);
  }

  private surroundings(live: LiveRig, caller: Principal, signal: AbortSignal): Omit<ActionContext, keyof OwnContext> {
    const { neighbour, privateFolders } = live;
    const by = authorOf(caller);
    return {
      signal,
      by,
      recording: live.recorder.tape,
      rig: {
        id: live.rig.id,
        workspace: live.rig.workspace,
        conversation: live.rig.conversation,
        worktree: live.rig.spec.worktree,
        include: live.rig.spec.include ?? [],
        isUploaded: live.rig.spec.local_worktree !== null,
        privateFolders,
      },
      rescues: live.rescuesOf(caller),
      neighbour: neighbour && {
        worktree: neighbour.rig.spec.worktree,
        requireFolder: () => neighbour.rescuesOf(caller).requireFolder(),
        act: (request, io) => this.act(neighbour, caller, request, { signal, io }),
      },
      refusal: () => refusalOf(live.rig, caller, true),
      requireOwnersLeave: (deed) => requireYes(live.mailbox, by, hostQuestion(by, deed)),
    };
  }
}
