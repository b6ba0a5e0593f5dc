import type { Principal } from '../protocol/principal.js';
import type { RigStatus } from '../protocol/rig.js';

/** An action that has passed the server's own checks. */
export interface Attempt {
  /** Each step of a batch is an attempt too. `input` is a viewer's first key or click. */
  action: string;
  input: Record<string, unknown>;
  /** What the log keeps of the input. An ask is logged, so it should quote this. */
  recorded: Record<string, unknown>;
  mutates: boolean;
  caller: Principal;
  rig: RigStatus;
  signal: AbortSignal;
}

/** `allow` skips the hooks that follow, a yes to `ask` goes on to them, and undefined leaves it to them. */
export type Ruling = { allow: true } | { refuse: string } | { ask: string; person?: string } | undefined;

export interface Hook {
  actions: readonly string[] | '*';
  /** The plugins whose hooks this one follows, or precedes. */
  after?: readonly string[];
  before?: readonly string[];
  decide(attempt: Attempt): Ruling | Promise<Ruling>;
}
