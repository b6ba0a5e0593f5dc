import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { z } from 'zod';
import type { Rigyard } from '../client/rigyard.js';
import type { AuditEvent } from '../events/typed.js';
import type { ActionRequest } from '../protocol/action.js';
import type { Surface } from './surface.js';

export type EventSchemas = Record<string, z.ZodObject>;
export type Lifetime = 'rig' | 'conversation' | 'for_good';

/** A pure fold over all events. Its state is JSON. Change the name when its shape changes, and it is rebuilt. */
export interface Projection<State> {
  name: string;
  initial: State;
  apply(state: State, event: AuditEvent): State;
}

export interface AskOptions {
  /** The one person who may answer. Default: any member. */
  person?: string;
  /** Withdraws the ask. */
  signal?: AbortSignal;
}

/** What a plugin may use while a server runs. A test can replace any of them. */
export interface Services<
  Settings = object,
  Secret extends string = string,
  Events extends EventSchemas = EventSchemas,
> {
  settings: Settings;
  /** Undefined only for one that is optional. */
  secrets: { get(name: Secret): string | undefined };

  server: {
    /** The SDK: with that token, or else as the plugin, an agent that sees all workspaces. */
    yard(token?: string): Rigyard;
    surfaces(): readonly Surface[];
    /** Of the events that a follower can get, with those of the loaded plugins. */
    eventTypes(): readonly string[];
    version(): string;
    /** Aborts when the server stops or is reloaded. */
    stopping(): AbortSignal;
    /** To the log, and the admin page. */
    warn(message: string): void;
  };

  events: {
    /** Its type in the log is `PLUGIN.Type`. Admins of that workspace see it, by default those of `default`. */
    append<Type extends keyof Events & string>(
      type: Type,
      data: z.input<Events[Type]>,
      scope?: { workspace: string; conversation?: string | null },
    ): Promise<void>;
    /** The state after every event so far. */
    project<State>(projection: Projection<State>): Promise<State>;
    /**
     * Gives each event at least once, in order, from where the follower of that name left off, or else from now. If
     * `handle` throws, it gets the same event again, after a wait that doubles from a second to five minutes. Of
     * several servers one gets them all or, with `ownRigs`, each gets those of the rigs that it runs, and no others.
     */
    follow(name: string, handle: (event: AuditEvent) => unknown, options?: { ownRigs?: boolean }): Promise<void>;
  };

  /** Each waits for a person, in whichever front, and gives null if the ask ends with no answer. */
  asks: {
    text(rig: string, question: string, options?: AskOptions): Promise<string | null>;
    pickOne(rig: string, question: string, choices: readonly string[], options?: AskOptions): Promise<string | null>;
    pickSeveral(
      rig: string,
      question: string,
      choices: readonly string[],
      options?: AskOptions,
    ): Promise<string[] | null>;
  };

  clock: {
    now(): number;
    /** Calls that wake-up with the key, at least once, when the wall clock has reached `at`. It replaces the key's last. */
    wakeAt(wakeUp: string, key: string, at: number): Promise<void>;
    cancel(wakeUp: string, key: string): Promise<void>;
  };

  /** For an action that is running, by its id. With one that has ended, each does nothing. */
  actions: {
    /** A few words on how far it is. They are logged, at most once a second. */
    progress(action: string, text: string): void;
    /** To a caller that streams, and to the recording. */
    output(action: string, text: string): Promise<void>;
    /** Cancels it and runs the successor for the same caller, who gets that one's outcome. Gives whether it was running. */
    supersede(action: string, successor: ActionRequest): boolean;
  };

  processes: {
    /** It ends, with all that it has started, when `owner` aborts, and at the latest with the server. */
    spawn(
      argv: readonly string[],
      options?: { owner?: AbortSignal; cwd?: string; env?: NodeJS.ProcessEnv },
    ): ChildProcessWithoutNullStreams;
    /** An owner that aborts when that rig ends. */
    ofRig(rig: string): AbortSignal;
  };

  files: {
    /** Reports each file that is at or below the path as `added`, resolves, and from then on reports changes. */
    watch(
      path: string,
      report: (change: 'added' | 'changed' | 'removed', file: string) => unknown,
      options?: { owner?: AbortSignal },
    ): Promise<void>;
  };

  /** Folders on the host, made on first use. */
  data: {
    /** It goes when the rig does. */
    ofRig(rig: string): Promise<string>;
    /** It goes once the conversation has no live rig, and it has not been asked for in 30 days. */
    ofConversation(scope: { workspace: string; conversation: string }): Promise<string>;
    forGood(): Promise<string>;
  };
}
