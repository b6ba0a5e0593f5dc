import type { ActionReply, ActionRequest } from '../../protocol/action.js';
import type { AskInfo } from '../../protocol/asks.js';
import type { CheckpointInfo, ForkRequest } from '../../protocol/checkpoints.js';
import type { AskRequest, OpenRequest } from '../../protocol/requests.js';
import type { RigInfo } from '../../protocol/rig.js';

/** What the tools need of a server, as one caller. Over HTTP it is this process; on stdio it is reached through the SDK. */
export interface Yard {
  /** The conversation of a call, given its `conversation` argument. */
  conversation(argument: string | undefined): Promise<string>;
  open(request: OpenRequest & { conversation: string }): Promise<RigInfo>;
  /** The rig at a later version. It may give the same one if nothing happens for a while. */
  changed(rig: RigInfo, signal: AbortSignal): Promise<RigInfo>;
  act(id: string, request: ActionRequest, signal: AbortSignal): Promise<Pick<ActionReply, 'text' | 'image'>>;
  ask(id: string, request: AskRequest): Promise<AskInfo | null>;
  /** With a signal, waits a while for the answer. */
  askInfo(id: string, ask: string, signal?: AbortSignal): Promise<AskInfo>;
  /** Whether a person's own credential stands behind this client. Only then can what it elicits answer an ask. */
  hasPerson(): Promise<boolean>;
  /** Answers as that person. */
  answer(id: string, ask: string, answer: string): Promise<AskInfo>;
  fork(id: string, request: ForkRequest, signal: AbortSignal): Promise<{ text: string }>;
  checkpoint(id: string, name: string | undefined, signal: AbortSignal): Promise<{ text: string }>;
  rewind(id: string, checkpoint: string | undefined, signal: AbortSignal): Promise<{ text: string }>;
  checkpoints(): Promise<CheckpointInfo[]>;
  /** These two take a checkpoint's id. */
  openCheckpoint(id: string, signal: AbortSignal): Promise<RigInfo>;
  removeCheckpoint(id: string): Promise<unknown>;
  list(): Promise<RigInfo[]>;
  close(id: string): Promise<RigInfo>;
}
