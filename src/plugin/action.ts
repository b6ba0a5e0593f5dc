import { z } from 'zod';
import type { ActionReply, ActionRequest, OutputChannel } from '../protocol/action.js';
import type { ClipboardCrossing } from '../protocol/clipboard.js';
import type { GuestText } from '../protocol/model-text.js';
import type { Author } from '../protocol/principal.js';
import type { ParsedAction } from './action-input.js';
import type { Guest } from './guest.js';
import type { Recording } from './recording.js';

/** The bytes of a caller that streams. */
export interface ActionIo {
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
    privateFolders: readonly string[];
  };
  actionId: string;
  /** Aborts when the action is cancelled or the rig ends. */
  signal: AbortSignal;
  /** Aborts once the action has ended, however it did. */
  ended: AbortSignal;
  io: ActionIo | undefined;
  by: Author;
  recording: Recording;
  neighbour: Neighbour | undefined;
  /** Why the caller may not mutate the rig just now. An action of several steps asks before each. */
  refusal(): Error | undefined;
  /** Throws unless the owner has said yes to "May <caller> <deed>" in this rig. If they have not been asked, asks. */
  requireOwnersLeave(deed: string): Promise<void>;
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
  /** Set by an action that was cancelled, and still has something to give. */
  cancelled?: boolean;
}

/** One declaration, from which validation, OpenAPI, the MCP tool, the SDK's types and the reference all derive. */
export interface Action<Input extends z.ZodObject = z.ZodObject, Fields extends object = object> {
  description: string;
  input: Input;
  mutates: boolean;
  /** It moves raw bytes, so it needs a caller that streams, and is no part of the MCP tool. */
  streamOnly?: boolean;
  /** The ways in which it crosses the clipboard. A person's own choices must allow each, and its reply is not recorded. */
  clipboard?(input: z.output<Input>): ClipboardCrossing[];
  /** The actions that it is made of. Hooks rule on each. */
  steps?(input: z.output<Input>): ParsedAction[];
  /** What the log may keep of the input. Events are forever: give typed text and secrets by length only. */
  record(input: z.output<Input>): Record<string, unknown>;
  run(input: z.output<Input>, context: ActionContext): Promise<ActionResult<Fields>>;
}

export function defineAction<Input extends z.ZodObject, Fields extends object>(
  action: Action<Input, Fields>,
): Action<Input, Fields> {
  return action;
}

/** Text of at most that many bytes in UTF-8. */
export function textField(maxBytes: number): z.ZodString {
  return z.string().refine((text) => Buffer.byteLength(text) <= maxBytes, `must be at most ${maxBytes} bytes`);
}
