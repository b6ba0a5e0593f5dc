import { AsyncLocalStorage } from 'node:async_hooks';
import type { Log } from '../actors/host/log.js';
import { messageOf, RigyardError } from '../protocol/errors.js';
import { LinkError } from '../protocol/link.js';
import type { PluginHealth } from '../protocol/plugins.js';
import { isoTime } from '../protocol/units.js';

const KEPT_FAULTS = 10;
const FAULT_CHARS = 500;

/** Following a plugin into its timers slows every promise, so it is done only once one that is not built in runs. */
const within = new AsyncLocalStorage<PluginMonitor>();

/** An error that refuses a caller, or that only passes on a cancel or a lost link. */
const isRefusal = (error: unknown): boolean =>
  (error instanceof RigyardError && error.code !== 'internal') ||
  error instanceof LinkError ||
  (error instanceof Error && error.name === 'AbortError');

/** The time that one plugin takes, and what it throws. All calls into it pass through here. */
export class PluginMonitor {
  /** The server's, once there is one. */
  log: Log | undefined;
  failedToStart = false;
  private readonly health: Omit<PluginHealth, 'name' | 'kept_bytes'> = { calls: 0, busy_ms: 0, faults: [] };

  constructor(
    readonly name: string,
    private readonly traced: boolean,
  ) {}

  /** Whose code has led to the code that runs now. */
  static current(): PluginMonitor | undefined {
    return within.getStore();
  }

  read(): Omit<PluginHealth, 'kept_bytes'> {
    return { name: this.name, ...this.health, busy_ms: Math.round(this.health.busy_ms) };
  }

  /** With `mayRefuse`, a `RigyardError` is an answer, and no fault. Nor is any way in which cancelled work ends. */
  async call<T>(
    what: string,
    work: () => T | Promise<T>,
    { mayRefuse = true, cancelled }: { mayRefuse?: boolean; cancelled?: AbortSignal } = {},
  ): Promise<T> {
    const start = performance.now();
    try {
      return await (this.traced ? within.run(this, work) : work());
    } catch (error) {
      if (cancelled?.aborted || (mayRefuse && isRefusal(error))) throw error;
      this.fault(what, error);
      throw this.traced
        ? new Error(`The plugin ${this.name} failed in ${what}: ${messageOf(error)}`, { cause: error })
        : error;
    } finally {
      this.health.calls++;
      this.health.busy_ms += performance.now() - start;
    }
  }

  /** For work that no one waits for. Gives whether it succeeded. */
  attempt(what: string, work: () => unknown): Promise<boolean> {
    return this.call(what, work, { mayRefuse: false }).then(
      () => true,
      () => false,
    );
  }

  fault(what: string, err: unknown): void {
    const message = `${what}: ${messageOf(err)}`.slice(0, FAULT_CHARS);
    const { faults } = this.health;
    const count = (faults.find((each) => each.message === message)?.count ?? 0) + 1;
    const others = faults.filter((each) => each.message !== message);
    this.health.faults = [{ message, at: isoTime(Date.now()), count }, ...others].slice(0, KEPT_FAULTS);
    this.log?.error({ err }, `The plugin ${this.name} failed in ${what}`);
  }
}
