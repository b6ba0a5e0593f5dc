/** A smaller difference between two clocks is taken for an error of reading them. */
export const JUMP_MS = 2000;

/** Sums, since this process began to look. */
export interface Jumps {
  /** How far the wall clock has been set ahead. Negative if it was set back. */
  setMs: number;
  /** How long the host has slept, or this process has been stopped. */
  sleptMs: number;
}

export interface Clock {
  now(): number;
  /** Milliseconds since the host booted, with its sleep. Setting the wall clock does not change it. */
  uptime(): number;
  jumps(): Jumps;
  /** Calls back soon after `jumps` has changed. Returns a function that cancels. */
  onJump(listener: () => void): () => void;
  /** Calls back once the wall clock has reached that instant, even if the host slept. Returns a function that cancels. */
  at(instant: number, callback: () => void): () => void;
  /** The same for a delay, which neither grows nor shrinks when the wall clock is set. */
  after(ms: number, callback: () => void): () => void;
}
