import { fstatSync } from 'node:fs';
import { formatSize } from '../protocol/units.js';
import { remark, showStatus, write } from './output.js';

/** Work that ends sooner passes in silence. */
const QUIET_MS = 1000;
const REDRAW_MS = 250;
/** Between two lines in a log. */
const LINE_EVERY_MS = 5000;
const STEP_BYTES = 1024 ** 2;

/**
 * Shows on stderr that work goes on, until it is disposed. A terminal gets one line, with the time so far, which is
 * redrawn and then removed. A log gets a line now and then, and only for work whose extent is told.
 */
export class Progress implements Disposable {
  private readonly startedAt = performance.now();
  private readonly timer: NodeJS.Timeout | undefined;
  private extent = '';
  private loggedAt: number | undefined;

  constructor(private doing: string) {
    const isLive = process.stderr.isTTY && process.env.TERM !== 'dumb';
    this.timer = isLive ? setInterval(() => this.draw(), REDRAW_MS).unref() : undefined;
  }

  stage = (doing: string): void => {
    this.doing = doing;
    this.extent = '';
  };

  /** Says how far it is, such as `3 of 9 files`. */
  reach = (extent: string): void => {
    this.extent = extent;
    const now = performance.now();
    if (this.timer || now - (this.loggedAt ??= now) < LINE_EVERY_MS) return;
    this.loggedAt = now;
    remark(`${this.doing}: ${extent}`);
  };

  bytes = (done: number, total?: number): void => {
    if (done < STEP_BYTES) return;
    const share = total && `${Math.min(100, Math.floor((100 * done) / total))}% of ${formatSize(total)}`;
    this.reach(share || formatSize(done));
  };

  /** Passes bytes on, and counts them. */
  async *count<Part extends { length: number }>(parts: AsyncIterable<Part>, total?: number): AsyncGenerator<Part> {
    let done = 0;
    for await (const part of parts) {
      this.bytes((done += part.length), total);
      yield part;
    }
  }

  [Symbol.dispose](): void {
    clearInterval(this.timer);
    showStatus('');
  }

  private draw(): void {
    const ms = performance.now() - this.startedAt;
    if (ms >= QUIET_MS) showStatus(`${this.doing}${this.extent && `: ${this.extent}`} (${Math.floor(ms / 1000)}s)`);
  }
}

export async function withProgress<T>(doing: string, work: (progress: Progress) => Promise<T>): Promise<T> {
  using progress = new Progress(doing);
  return await work(progress);
}

/** Bytes for stdout. Where they are seen, or a pager may have the terminal, they are not counted. */
export async function printCounted(doing: string, bytes: AsyncIterable<Uint8Array>): Promise<void> {
  using progress = fstatSync(process.stdout.fd).isFile() ? new Progress(doing) : undefined;
  for await (const part of progress?.count(bytes) ?? bytes) await write(process.stdout, part);
}
