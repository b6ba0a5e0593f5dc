import type { EventStore } from './store.js';

/** Lets a reader wait for the log to grow. Call `next` before each read, so that no append falls between the two. */
export function watchAppends(store: EventStore): Disposable & { next(): Promise<void> } {
  let wake = (): void => {};
  return {
    next: () => new Promise((resolve) => (wake = resolve)),
    [Symbol.dispose]: store.onAppend(() => wake()),
  };
}
