import { z } from 'zod';
import type { ActionReply, ActionRequest, OutputChannel } from '../protocol/action.js';
import type { ClipboardCrossing } from '../protocol/clipboard.js';
import type { GuestRequests, GuestService } from '../protocol/guest-services.js';
import type { LinkStream } from '../protocol/link.js';
import type { GuestText } from '../protocol/model-text.js';
import type { Author } from '../protocol/principal.js';
import type { Guest } from './guest.js';
import type { Recording } from './recording.js';
import type { RescueAccess } from './work.js';

/** The bytes of a caller that streams. */
export interface ActionIo {
  /** It is counted and recorded. If the action mutates, it waits while someone else has control. */
  input: AsyncIterable<Uint8Array>;
  /** Gets what is known of the output before its first byte. */
  announce?(facts: { mode: number }): void;
  /** Resolves when the caller has room for more. Rejects if the signal aborts first. */
  output(channel: OutputChannel, bytes: Buffer, signal: AbortSignal): Promise<void>;
}

/** The rig of the surface's `neighbour`. Each action passes that rig's own chokepoint, as the same caller. */
export interface Neighbour {
  /** The host folder that it has a copy of. */
  worktree: string | null;
  /** Throws unless the caller may read that folder. */
  requireFolder(): Promise<void>;
  act(request: ActionRequest, io: ActionIo): Promise<ActionReply>;
}

export interface ActionContext {
  guest: Guest;
  /** `privateFolders` are the server's own. Nothing in them may reach a guest. */
  rig: {
    id: string;
    workspace: string;
    conversation: string | null;
    worktree: string | null;
    /** Its folder is on another host, whose client does the host's side of the work. */
    isUploaded: boolean;
    include: readonly string[];
    privateFolders: readonly string[];
  };
  /** `keep` saves the rig's work before the action replaces some of it, and gives a sentence on how to get that. */
  rescues: RescueAccess & { keep(reason: 'overwritten', signal: AbortSignal): Promise<string> };
  actionId: string;
  /** Aborts when the action is cancelled or the rig ends. */
  signal: AbortSignal;
  /** Aborts once the action has ended, however it did. */
  ended: AbortSignal;
  io: ActionIo | undefined;
  by: Author;
  recording: Recording;
  neighbour: Neighbour | undefined;
  /**
   * Opens the action's one stream that outlasts a reload, after which `resume` goes on with it. `state` is plain data,
   * which the action brings up to date with each item before it awaits anything. All that it sends must come from
   * `io.input` as it is, or from `state`. The stream is closed when the action ends or the signal aborts.
   */
  openLasting<S extends GuestService>(
    service: S,
    request: GuestRequests[S],
    state: object,
    signal: AbortSignal,
  ): LinkStream;
  /** Gives the same bytes, and waits while someone else has control. For long input that does not come from `io`. */
  underLock(this: void, source: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): AsyncIterable<Uint8Array>;
  /** Why the caller may not mutate the rig just now. An action of several steps asks before each. */
  refusal(): Error | undefined;
  /** Throws unless the owner has said yes to "May <caller> <request>" in this rig. If they have not been asked, asks. */
  requireOwnersApproval(request: string): Promise<void>;
}

/** What an action has of a rig that is gone. */
export interface RescueContext extends Pick<ActionContext, 'rig' | 'signal' | 'io'> {
  rescues: RescueAccess;
}

export interface ActionResult<Fields extends object = object> {
  /** For a model, in the server's own words. Nothing that a guest wrote belongs here. */
  summary: string;
  guestTexts?: GuestText[];
  /** For a program. */
  fields: Fields;
  /** For the log. */
  record?: Record<string, unknown>;
  /** What was typed or written, for the recording. Never what went to a password field. A person's is not kept. */
  typed?: string;
  /** Names the input that `typed` is a piece of. The recording keeps an unfinished line with the piece that ends it. */
  typedInto?: { stream: string; isEnded: boolean };
  /** Set by an action that was cancelled, and still has something to give. */
  cancelled?: boolean;
}

/** An action's lasting stream, as the next server finds it. */
export interface Resumed<State> {
  /** It gives what the last server had not read. */
  stream: LinkStream;
  state: State;
  /** How much of the input the guest has. `io.input` goes on from there. */
  inputBytes: number;
}

/** One declaration, from which validation, OpenAPI, the MCP tool, the SDK's types and the reference all derive. */
export interface Action<Input extends z.ZodObject = z.ZodObject, Fields extends object = object, State = unknown> {
  description: string;
  input: Input;
  mutates: boolean;
  /** Whether it shows no more than the rig's screen does. A viewer may run no other action. */
  watches?(input: z.output<Input>): boolean;
  /** It moves raw bytes, so it needs a caller that streams, and is no part of the MCP tool. */
  streamOnly?: boolean;
  /** Its streamed input packs many files, so a recording keeps none of it. */
  streamsArchive?: boolean;
  /** It reads or writes the rig's folder on the host, so a caller who may not use that is refused before it starts. */
  usesHostFolder?: boolean;
  /** It is no part of the MCP tool. */
  forPeople?: boolean;
  /** The ways in which it crosses the clipboard. A person's own choices must allow each, and its reply is not recorded. */
  clipboard?(input: z.output<Input>): ClipboardCrossing[];
  /** The actions that it is made of. Hooks rule on each. */
  steps?(input: z.output<Input>): ParsedAction[];
  /** What the log may keep of the input. Events are forever: give typed text and secrets by length only. */
  record(input: z.output<Input>): Record<string, unknown>;
  run(input: z.output<Input>, context: ActionContext): Promise<ActionResult<Fields>>;
  /** Takes the place of `run` after a reload, if that had called `openLasting`. */
  resume?(resumed: Resumed<State>, context: ActionContext): Promise<ActionResult<Fields>>;
  /** A crash leaves no caller and no state. With this state to go on from, the outcome is recorded all the same. */
  stateAfterCrash?(): State;
  /** The same, on the work that was saved from a rig that is gone. */
  runOnRescue?(this: void, input: z.output<Input>, context: RescueContext): Promise<ActionResult<Fields>>;
}

export interface ParsedAction {
  name: string;
  action: Action;
  input: Record<string, unknown>;
}

export function defineAction<Input extends z.ZodObject, Fields extends object, State = unknown>(
  action: Action<Input, Fields, State>,
): Action<Input, Fields> {
  return action;
}

/** Text of at most that many bytes in UTF-8. */
export function textField(maxBytes: number): z.ZodString {
  return z.string().refine((text) => Buffer.byteLength(text) <= maxBytes, `must be at most ${maxBytes} bytes`);
}
