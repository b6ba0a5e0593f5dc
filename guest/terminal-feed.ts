import type { TerminalSize } from '../src/protocol/guest-services.js';
import type { LinkStream } from '../src/protocol/link.js';
import type { Terminal } from './terminal.js';

const GATHER_MS = 40;
/** Past this much unsent output, a terminal is drawn afresh instead. */
const MAX_UNSENT_CHARS = 128 * 1024;
/** Likewise past this many messages. */
const MAX_QUEUED = 16;
const SUM_EVERY_CHARS = 32 * 1024;
const SCROLLBACK_LINES = 100;

interface Track {
  terminal: Terminal;
  /** Undefined if it is to be drawn afresh. */
  unsent: string | undefined;
  /** The messages that come before `unsent`. */
  queued: object[];
  sinceSum: number;
  scrollback: number;
}

/** Sends what terminals show to the server's recording. It never holds a terminal back. */
export class TerminalFeed {
  private readonly tracks = new Map<string, Track>();
  private sending: Promise<void> = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly stream: LinkStream) {}

  follow(name: string, terminal: Terminal): void {
    if (this.tracks.get(name)?.terminal === terminal || this.stream.closed.aborted) return;
    // What has scrolled away while the recording was paused must stay out of it.
    const scrollback = terminal.hasOutput ? 0 : SCROLLBACK_LINES;
    const track: Track = { terminal, unsent: undefined, queued: [], sinceSum: 0, scrollback };
    const print = (text: string): void => {
      track.unsent =
        track.unsent === undefined || track.unsent.length > MAX_UNSENT_CHARS ? undefined : track.unsent + text;
      this.flushSoon();
    };
    const redrawSoon = (): void => {
      if (track.unsent && track.queued.length < MAX_QUEUED)
        track.queued.push({ type: 'print', name, text: track.unsent });
      track.unsent = undefined;
      this.flushSoon();
    };
    const redrawNow = (size: TerminalSize = terminal.size): void => {
      redrawSoon();
      if (track.queued.length >= MAX_QUEUED) return;
      track.queued.push({ type: 'redraw', name, size, text: terminal.drawing(scrollback) });
      track.unsent = '';
    };
    const stop = (): void => {
      terminal.changes.off('print', print).off('redraw-soon', redrawSoon).off('redraw-now', redrawNow);
      this.stream.closed.removeEventListener('abort', stop);
    };
    terminal.changes.on('print', print).on('redraw-soon', redrawSoon).on('redraw-now', redrawNow);
    this.stream.closed.addEventListener('abort', stop);
    void terminal.ended.then(stop);
    this.tracks.set(name, track);
    void this.flush();
  }

  flush(): Promise<void> {
    // A send fails only once the stream has closed.
    return (this.sending = this.sending.then(() => this.send()).catch(() => {}));
  }

  private flushSoon(): void {
    this.timer ??= setTimeout(() => void this.flush(), GATHER_MS);
  }

  private async send(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const messages: object[] = [];
    for (const [name, track] of this.tracks) {
      const { terminal, unsent, scrollback } = track;
      messages.push(...track.queued.splice(0));
      track.unsent = '';
      track.sinceSum += unsent?.length ?? 0;
      if (terminal.exit) this.tracks.delete(name);
      if (unsent) messages.push({ type: 'print', name, text: unsent });
      if (unsent !== undefined && (track.sinceSum < SUM_EVERY_CHARS || terminal.isHolding)) continue;
      track.sinceSum = 0;
      const type = unsent === undefined ? 'redraw' : 'sum';
      messages.push({ type, name, size: terminal.size, text: terminal.drawing(scrollback) });
    }
    for (const message of messages) await this.stream.sendMessage(message);
  }
}
