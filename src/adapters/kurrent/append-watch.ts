import { EventEmitter } from 'node:events';

const POLL_MS = 200;
/** Each poll that fails costs a new client. */
const OUTAGE_POLL_MS = 1000;

/** Wakes readers: at once for this server's appends, and for another's when it sees the end of the log move. */
export class AppendWatch {
  private readonly appended = new EventEmitter().setMaxListeners(0);
  private seen: bigint | undefined;
  private polling = false;

  constructor(private readonly lastPosition: () => Promise<bigint | undefined>) {}

  listen(listener: () => void): () => void {
    this.appended.on('append', listener);
    if (!this.polling) this.pollSoon();
    return () => this.appended.off('append', listener);
  }

  wake(): void {
    this.appended.emit('append');
  }

  stop(): void {
    this.appended.removeAllListeners();
  }

  private pollSoon(waitMs = POLL_MS): void {
    this.polling = true;
    setTimeout(() => void this.poll(), waitMs).unref();
  }

  private async poll(): Promise<void> {
    this.polling = this.appended.listenerCount('append') > 0;
    if (!this.polling) return;
    // An outage is reported by whatever reads or appends. The first poll after it makes up for the others.
    const [outcome] = await Promise.allSettled([this.lastPosition()]);
    if (outcome.status === 'rejected') return this.pollSoon(OUTAGE_POLL_MS);
    this.pollSoon();
    if (outcome.value === this.seen) return;
    this.seen = outcome.value;
    this.wake();
  }
}
