const STEP_MS = 5000;

/** Stops waiting when the signal aborts. The work itself goes on. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(signal.reason);
    if (signal.aborted) stop();
    signal.addEventListener('abort', stop, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', stop));
  });
}

/**
 * A signal that aborts with any of its parents, or when told to. Unlike `AbortSignal.any` it lets go of its parents when
 * disposed, and a rig's signal lives for hours.
 */
export class AbortScope implements Disposable {
  private readonly controller = new AbortController();
  readonly signal: AbortSignal = this.controller.signal;
  private readonly cleanups: (() => void)[] = [];

  constructor(...parents: (AbortSignal | undefined)[]) {
    for (const parent of parents) if (parent) this.follow(parent);
  }

  follow(parent: AbortSignal): void {
    const abort = (): void => this.abort(parent.reason);
    if (parent.aborted) abort();
    parent.addEventListener('abort', abort);
    this.cleanups.push(() => parent.removeEventListener('abort', abort));
  }

  abort(reason: unknown): void {
    this.controller.abort(reason);
  }

  /** Counts in steps, so that a host's sleep takes one step from it, and not all. Some hosts' timers run on meanwhile. */
  abortAfter(ms: number, reason: () => unknown): this {
    let timer: ReturnType<typeof setTimeout>;
    const wait = (leftMs: number): void => {
      const next = (): void => (leftMs > STEP_MS ? wait(leftMs - STEP_MS) : this.abort(reason()));
      timer = setTimeout(next, Math.min(leftMs, STEP_MS));
    };
    wait(ms);
    return this.defer(() => clearTimeout(timer));
  }

  defer(cleanup: () => void): this {
    this.cleanups.push(cleanup);
    return this;
  }

  [Symbol.dispose](): void {
    for (const cleanup of this.cleanups.splice(0)) cleanup();
  }
}
