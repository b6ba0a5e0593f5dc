import type { RigEventData } from '../../events/streams.js';
import type { Action, ActionContext, ActionIo, ActionResult } from '../../plugin/action.js';
import type { AbortScope } from '../../protocol/abort.js';
import type { RigyardError } from '../../protocol/errors.js';
import type { Principal } from '../../protocol/principal.js';
import type { LiveRig } from '../rig/live-rig.js';
import type { Rig } from '../rig/rig.js';
import type { InputGate } from './input-gate.js';
import type { LastingStream } from './lasting-stream.js';
import type { Suspension } from './suspension.js';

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
  /** At a reload, the caller catches `HandedOver` and takes the action to the next server. */
  follows?: boolean;
  /** The caller stops waiting if the machine stalls, and its command goes on. */
  onStall?: (reason: unknown) => void;
  /** For a resumed action: asks for the caller's input, once the guest has said how much of it has arrived. */
  onInputWanted?(fromByte: number): void;
}

/** One call of an action, with its input parsed. */
export interface ActionCall<Fields extends object = object> {
  name: string;
  action: Omit<Action, 'description' | 'input' | 'run'>;
  input: Record<string, unknown>;
  run(context: ActionContext): Promise<ActionResult<Fields>>;
  /** Set for a `MachineAction`. */
  machine?: { refusal: RigyardError | undefined };
  supersedes?: RigEventData<'ActionStarted'>['supersedes'];
}

export interface MachineActionContext {
  live: LiveRig;
  caller: Principal;
  actionId: string;
  signal: AbortSignal;
  /** The callback runs if the action fails, even if it fails only as its outcome is recorded. */
  onFailure(this: void, undo: () => Promise<void>): void;
}

/**
 * An action that the server performs on the machine itself, such as a fork. Every surface has it, no plugin can
 * supersede it, and the control lock stops it even if it changes nothing in the rig.
 */
export interface MachineAction<Input, Fields extends object> {
  name: string;
  mutates: boolean;
  /** What the log keeps of the input. */
  record(input: Input): Record<string, unknown>;
  /** Why this rig cannot take the action. */
  refusal(rig: Rig): RigyardError | undefined;
  run(input: Input, context: MachineActionContext): Promise<ActionResult<Fields>>;
}

/** A feature's own reason to refuse an action. It is also asked, with no call, when someone opens a view. */
export type Guard = (
  live: LiveRig,
  caller: Principal,
  call?: Pick<ActionCall, 'action' | 'input'>,
) => Promise<RigyardError | undefined>;

export async function firstRefusal(guards: readonly Guard[], ...attempt: Parameters<Guard>): ReturnType<Guard> {
  for (const guard of guards) {
    const refusal = await guard(...attempt);
    if (refusal) return refusal;
  }
  return undefined;
}

/** An action whose start is in the log. */
export interface StartedAction<Fields extends object = object> {
  id: string;
  name: string;
  action: Pick<Action, 'mutates' | 'clipboard' | 'streamOnly' | 'streamsArchive' | 'resume'>;
  /** Undefined for an action that an earlier server started. */
  input?: Record<string, unknown>;
  live: LiveRig;
  caller: Principal;
  /** Aborts when the action is cancelled, or its rig ends. */
  scope: AbortScope;
  options: ActOptions;
  isMachineAction?: boolean;
  /** What an earlier server left of the action. */
  left?: { stream: LastingStream } & Pick<Suspension, 'refused' | 'unreachable' | 'inputHead'>;
  /** No one waits for its reply. */
  isOrphan?: boolean;
  work(context: ActionContext, gate: InputGate): Promise<ActionResult<Fields>>;
}
