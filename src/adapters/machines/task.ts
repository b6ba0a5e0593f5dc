// Joins `effect`, in which machines are started, saved and ended, to the promises and signals of the rest of the server.
import * as Cause from 'effect/Cause';
import * as Effect from 'effect/Effect';
import * as Exit from 'effect/Exit';

/** It fails with the error that was thrown, whatever that is. */
export type Task<Result = void> = Effect.Effect<Result, unknown>;
type Limit = <Result>(task: Task<Result>) => Task<Result>;

/** A time limit is counted in ticks, so that a host's sleep uses up one tick and not the whole limit. */
const TICK_MS = 5000;

/** An interruption aborts the signal, and then waits for the work to stop, so no release runs while it still writes. */
export function step<Result>(work: (signal: AbortSignal) => Promise<Result>): Task<Result> {
  return Effect.async((resume, signal) => {
    const settled = (async () => work(signal))().then(
      (result) => resume(Effect.succeed(result)),
      (error: unknown) => resume(Effect.fail(error)),
    );
    return Effect.promise(() => settled);
  });
}

/** For work that may go on unobserved: an interruption only ends the wait for it. */
export function waitFor<Result>(work: () => Promise<Result>): Task<Result> {
  return Effect.tryPromise({ try: work, catch: (error) => error });
}

/** Runs them at once. If one fails, the others have stopped before this does. */
export function together(tasks: Task<unknown>[]): Task {
  return Effect.all(tasks, { concurrency: 'unbounded', discard: true });
}

/** Interrupts a task when the signal aborts, and fails with the signal's reason. */
export function abortOn(signal: AbortSignal): Limit {
  const aborted: Task<never> = Effect.async((resume) => {
    const fail = (): void => resume(Effect.fail(signal.reason));
    if (signal.aborted) return fail();
    signal.addEventListener('abort', fail, { once: true });
    return Effect.sync(() => signal.removeEventListener('abort', fail));
  });
  return (task) =>
    Effect.suspend(() => (signal.aborted ? Effect.fail(signal.reason) : Effect.raceFirst(task, aborted)));
}

function elapse(ms: number): Effect.Effect<void> {
  return ms > TICK_MS ? Effect.andThen(Effect.sleep(TICK_MS), () => elapse(ms - TICK_MS)) : Effect.sleep(ms);
}

/** Interrupts a task that takes longer, and fails with that message. */
export function timeLimit(ms: number, message: string): Limit {
  return Effect.raceFirst(Effect.flatMap(elapse(ms), () => Effect.fail(new Error(message))));
}

/** Rejects with the task's own error object, which `Effect.runPromise` would wrap. */
export async function runTask<Result>(task: Task<Result>): Promise<Result> {
  const exit = await Effect.runPromiseExit(task);
  if (Exit.isFailure(exit)) throw Cause.squash(exit.cause);
  return exit.value;
}
