import { parseAction } from '../../plugin/action-input.js';
import type { ParsedAction } from '../../plugin/action.js';
import { AbortScope } from '../../protocol/abort.js';
import type { ActionReply } from '../../protocol/action.js';
import { RigyardError } from '../../protocol/errors.js';
import { authorOf, type Principal, sameAuthor } from '../../protocol/principal.js';
import { goneError, holdsControl, readRefusal, refusalOf } from '../access/permissions.js';
import {
  type ActionCall,
  type ActOptions,
  firstRefusal,
  type Guard,
  type MachineAction,
  type StartedAction,
} from '../actions/action-call.js';
import { cancelledError } from '../actions/action-failure.js';
import { ActionsUnderWay } from '../actions/actions-under-way.js';
import { LastingStream } from '../actions/lasting-stream.js';
import type { AttemptedAction, Policies } from '../actions/policies.js';
import { releaseOnStall } from '../actions/release-on-stall.js';
import { runAction, Superseded } from '../actions/run-action.js';
import { interruptedByReload, type Suspension } from '../actions/suspension.js';
import type { Clock } from '../host/clock.js';
import { newId } from '../host/ids.js';
import type { LiveRig } from './live-rig.js';

function callOf({ name, action, input }: ParsedAction): ActionCall {
  return { name, action, input, run: (context) => action.run(input, context) };
}

/** The action, and each step that it is made of. */
function attemptsIn({ name, action, input }: Pick<ActionCall, 'name' | 'action' | 'input'>): AttemptedAction[] {
  const own = { action: name, input, recorded: action.record(input), mutates: action.mutates };
  return [own, ...(action.steps?.(input) ?? []).flatMap(attemptsIn)];
}

/** Every action from every front passes through here, and is checked, recorded and run. */
export class Chokepoint {
  readonly underWay = new ActionsUnderWay();

  constructor(
    readonly guards: readonly Guard[],
    readonly policies: Policies,
    readonly clock: Clock,
  ) {}

  /** Runs an action of the rig's surface. */
  async act(live: LiveRig, caller: Principal, request: unknown, options: ActOptions = {}): Promise<ActionReply> {
    const call = callOf(parseAction(live.surface.definition, request, options.io !== undefined));
    const perform = (given: ActOptions): Promise<ActionReply> =>
      this.underWay.track(this.withSuccessors(this.start(live, caller, call, given), live, caller, given));
    // A caller that streams is told of a stall as progress, and keeps waiting.
    if (options.io || !call.action.resume) return perform(options);
    return releaseOnStall(options.signal, (signal, onStall) => perform({ ...options, signal, onStall }));
  }

  async actOnMachine<Input, Fields extends object>(
    live: LiveRig,
    caller: Principal,
    action: MachineAction<Input, Fields>,
    input: Input,
    options: ActOptions,
  ): Promise<ActionReply & Fields> {
    const undos: (() => Promise<void>)[] = [];
    const recorded = action.record(input);
    const call: ActionCall<Fields> = {
      name: action.name,
      action: { mutates: action.mutates, record: () => recorded },
      input: recorded,
      machine: { refusal: action.refusal(live.rig) },
      run: ({ signal, actionId }) =>
        action.run(input, { live, caller, actionId, signal, onFailure: (undo) => void undos.push(undo) }),
    };
    try {
      return await this.underWay.track(this.start(live, caller, call, options));
    } catch (error) {
      for (const undo of undos) await undo();
      throw error;
    }
  }

  /** Goes on with an action that the last server suspended. */
  resume(live: LiveRig, caller: Principal, suspension: Suspension, options: ActOptions): Promise<ActionReply> {
    return this.underWay.track(
      this.withSuccessors(this.takeUp(live, caller, suspension, options), live, caller, options),
    );
  }

  /** Anyone may cancel their own action, even under the control lock. Cancelling another's counts as a change. */
  cancel(live: LiveRig, caller: Principal, actionId: string): void {
    const running = this.underWay.running.get(actionId);
    const author = live.rig.actions[actionId]?.by;
    if (!running || !author)
      throw new RigyardError('not_found', 'No such action is running on this rig. It may have ended already.');
    const isOwn = sameAuthor(author, authorOf(caller)) || holdsControl(live.rig, caller);
    const refusal = refusalOf(live.rig, caller, !isOwn);
    if (refusal) throw refusal;
    running.cancel();
  }

  /** Waits for the rig to boot, checks the call, records its start or its refusal, and runs it. */
  private async start<Fields extends object>(
    live: LiveRig,
    caller: Principal,
    call: ActionCall<Fields>,
    options: ActOptions,
  ): Promise<ActionReply & Fields> {
    const { name, action, input, machine, supersedes } = call;
    const isMachineAction = machine !== undefined;
    using scope = new AbortScope(options.signal, live.ending);
    // To its caller, an action that supersedes another has begun already, so it cannot be left to the next server.
    const leaving = options.follows && !supersedes ? this.underWay.leaving : undefined;
    using waiting = new AbortScope(scope.signal, leaving);
    const explainWait = (error: unknown): never => {
      if (!waiting.signal.aborted) throw error;
      if (!scope.signal.aborted) leaving?.throwIfAborted();
      throw live.ending.aborted ? goneError(live.rig) : cancelledError(name);
    };
    await live.booted(waiting.signal).catch(explainWait);
    const trial = { live, caller, signal: waiting.signal, patient: options.io !== undefined };
    const barred =
      machine?.refusal ??
      readRefusal(caller, action, input) ??
      (await firstRefusal(this.guards, live, caller, call)) ??
      // The decider checks this too. It comes here so that no policy asks a person about what would be refused anyway.
      refusalOf(live.rig, caller, action.mutates || isMachineAction) ??
      (await this.policies.refusal(trial, attemptsIn(call)));
    leaving?.throwIfAborted();
    const id = newId('act');
    const data = { action_id: id, action: name, mutates: action.mutates, input: action.record(input), supersedes };
    await live
      .sendAwake({ type: 'StartAction', caller, data, barred, isMachineAction }, authorOf(caller), waiting.signal)
      .catch(explainWait);
    scope.follow(live.interruption);
    const work: StartedAction<Fields>['work'] = (context) => call.run(context);
    return await runAction({ id, name, action, input, live, caller, scope, options, isMachineAction, work }, this);
  }

  private async takeUp(
    live: LiveRig,
    caller: Principal,
    { actionId: id, position, state, ...rest }: Suspension,
    options: ActOptions,
  ): Promise<ActionReply> {
    const name = live.rig.actions[id]?.action;
    if (name === undefined) throw live.ending.aborted ? goneError(live.rig) : interruptedByReload('the action');
    const action: StartedAction['action'] = live.surface.definition.actions[name] ?? { mutates: true };
    const stream = new LastingStream(state, { position });
    using scope = new AbortScope(options.signal, live.interruption);
    const work: StartedAction['work'] = async (context, gate) => {
      const inputBytes = await stream.attach(context.guest, id, scope.signal);
      if (!action.resume) throw interruptedByReload(name);
      gate.resumeAt(inputBytes);
      options.onInputWanted?.(inputBytes);
      return action.resume({ stream, state, inputBytes }, context);
    };
    const left = { ...rest, stream };
    const isOrphan = position === undefined;
    return await runAction({ id, name, action, live, caller, scope, options, left, isOrphan, work }, this);
  }

  /** If a plugin puts another action in the place of this one, that passes the same checks, and gives the reply. */
  private withSuccessors(
    reply: Promise<ActionReply>,
    live: LiveRig,
    caller: Principal,
    options: ActOptions,
  ): Promise<ActionReply> {
    return reply.catch((error: unknown) => {
      if (!(error instanceof Superseded)) throw error;
      const call = { ...callOf(error.successor), supersedes: error.supersedes };
      return this.withSuccessors(this.start(live, caller, call, options), live, caller, options);
    });
  }
}
