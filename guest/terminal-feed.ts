import { StringDecoder } from 'node:string_decoder';
import type { LinkStream } from '../src/protocol/link.js';
import type { Terminal } from './terminal.js';

const GATHER_MS = 40;
/** Past this much unsent output, a terminal is drawn afresh instead. */
const MAX_UNSENT_CHARS = 128 * 1024;
const SUM_EVERY_CHARS = 32 * 1024;
const SCROLLBACK_LINES = 100;

interface Track {
  terminal: Terminal;
  /** Undefined if it is to be drawn afresh. */
  unsent: string | undefined;
  /** The screen before it was narrowed. That cuts off the cursor's line, and no mask would know the rest of a secret there. */
  wider?: string | undefined;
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
    const track: Track = { terminal, unsent: undefined, sinceSum: 0, scrollback };
    const decoder = new StringDecoder();
    const output = (bytes: Buffer): void => {
      const text = decoder.write(bytes);
      track.unsent =
        track.unsent === undefined || track.unsent.length > MAX_UNSENT_CHARS ? undefined : track.unsent + text;
      this.flushSoon();
    };
    const narrowing = (): void => {
      if (track.wider !== undefined) return;
      track.wider = terminal.drawing(scrollback);
      track.unsent = '';
    };
    const resize = (): void => {
      if (track.wider === undefined) track.unsent = undefined;
      this.flushSoon();
    };
    const stop = (): void => {
      terminal.changes.off('output', output).off('narrowing', narrowing).off('resize', resize);
      this.stream.closed.removeEventListener('abort', stop);
    };
    terminal.changes.on('output', output).on('narrowing', narrowing).on('resize', resize);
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
      const { terminal, unsent, wider, scrollback } = track;
      if (wider !== undefined) messages.push({ type: 'redraw', name, size: terminal.size, text: wider });
      track.wider = undefined;
      track.unsent = '';
      track.sinceSum += unsent?.length ?? 0;
      if (terminal.exit) this.tracks.delete(name);
      if (unsent) messages.push({ type: 'print', name, text: unsent });
      if (unsent !== undefined && track.sinceSum < SUM_EVERY_CHARS) continue;
      track.sinceSum = 0;
      const type = unsent === undefined ? 'redraw' : 'sum';
      messages.push({ type, name, size: terminal.size, text: terminal.drawing(scrollback) });
    }
    for (const message of messages) await this.stream.sendMessage(message);
  }
}
