import { EventEmitter } from 'node:events';

const POLL_MS = 200;

/** Wakes readers: at once for this server's appends, and for another's when it sees the end of the log move. */
export class AppendWatch {
  private readonly appended = new EventEmitter().setMaxListeners(0);
  private readonly lastPosition: () => Promise<bigint | undefined>;
  private seen: bigint | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(lastPosition: () => Promise<bigint | undefined>) {
    this.lastPosition = lastPosition;
  }

  listen(listener: () => void): () => void {
    this.appended.on('append', listener);
    this.timer ??= this.pollSoon();
    return () => this.appended.off('append', listener);
  }

  wake(): void {
    this.appended.emit('append');
  }

  stop(): void {
    this.appended.removeAllListeners();
  }

  private pollSoon(): NodeJS.Timeout {
    return setTimeout(() => void this.poll(), POLL_MS).unref();
  }

  private async poll(): Promise<void> {
    if (this.appended.listenerCount('append') === 0) return (this.timer = undefined);
    // An outage is reported by whatever reads or appends. The first poll after it makes up for the others.
    const position = await this.lastPosition().catch(() => this.seen);
    this.timer = this.pollSoon();
    if (position === this.seen) return;
    this.seen = position;
    this.wake();
  }
}
