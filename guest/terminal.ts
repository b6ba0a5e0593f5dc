import { EventEmitter } from 'node:events';
import { SerializeAddon } from '@xterm/addon-serialize';
import xterm from '@xterm/headless';
import type { TerminalSize } from '../src/protocol/guest-services.js';
import type { LinkStream } from '../src/protocol/link.js';
import { countOutput } from './activity.js';
import type { Exit } from './processes.js';
import { type Pty, startPty } from './pty.js';

const SCROLLBACK_LINES = 1000;
const MAX_UNPARSED_BYTES = 128 * 1024;
/** A viewer that is this far behind skips ahead to a fresh picture, and holds back no one. */
const MAX_VIEWER_BACKLOG_BYTES = 1024 * 1024;
const ENDS_IN_PROMPT = /(?:^|[$#>%:?\]] )$/;
const RESET = '\x1bc';

interface Viewer {
  stream: LinkStream;
  backlog: number;
  skipping: boolean;
  answers: boolean;
  sizes: boolean;
}

/** The row that is that far above the screen or, if a longer line wraps into it, the row in which that line starts. */
function firstRow(buffer: xterm.IBuffer, scrollback: number): number {
  let row = Math.max(0, buffer.baseY - scrollback);
  while (row > 0 && buffer.getLine(row)?.isWrapped) row--;
  return row;
}

/** The screen for a recording, in which a secret is whole: no line wraps, and a line that is being typed is left out. */
function unwrapped(buffer: xterm.IBuffer, scrollback: number): string {
  const lines: string[] = [];
  let typing = -1;
  for (let row = firstRow(buffer, scrollback); row < buffer.length; row++) {
    const line = buffer.getLine(row);
    lines.push(((line?.isWrapped && lines.pop()) || '') + (line?.translateToString(true) ?? ''));
    if (row === buffer.baseY + buffer.cursorY) typing = lines.length - 1;
  }
  if (!ENDS_IN_PROMPT.test(lines[typing] ?? '')) lines[typing] = '…';
  return lines.join('\n').trimEnd();
}

/** A PTY with an emulated screen, so that it can be redrawn for a new viewer and read by an agent. */
export class Terminal {
  /** Emits `change`; `output`, with bytes that the screen has taken; `narrowing`, before that happens; and `resize`. */
  readonly changes = new EventEmitter().setMaxListeners(0);
  readonly ended: Promise<Exit>;
  exit: Exit | undefined;
  hasOutput = false;
  private readonly screen: xterm.Terminal;
  private readonly serializer = new SerializeAddon();
  private readonly viewers = new Set<Viewer>();
  private unparsed = 0;

  static async start(size: TerminalSize): Promise<Terminal> {
    return new Terminal(await startPty(size), size);
  }

  private constructor(
    readonly pty: Pty,
    size: TerminalSize,
  ) {
    this.screen = new xterm.Terminal({
      ...size,
      scrollback: SCROLLBACK_LINES,
      allowProposedApi: true,
      logLevel: 'off',
    });
    this.screen.loadAddon(this.serializer);
    // Programs ask their terminal questions. An attached terminal may answer for itself.
    this.screen.onData((answer) => {
      if (![...this.viewers].some((viewer) => viewer.answers)) void pty.write(Buffer.from(answer));
    });
    pty.output.on('data', (bytes: Buffer) => this.parse(bytes));
    this.ended = pty.exited.then(async (exit) => {
      await new Promise<void>((parsed) => this.screen.write('', parsed));
      this.exit = exit;
      this.changes.emit('change');
      return exit;
    });
  }

  get applicationCursorKeys(): boolean {
    return this.screen.modes.applicationCursorKeysMode;
  }

  get size(): TerminalSize {
    return { cols: this.screen.cols, rows: this.screen.rows };
  }

  resize(size: TerminalSize): void {
    if (size.cols === this.screen.cols && size.rows === this.screen.rows) return;
    if (size.cols < this.screen.cols && this.screen.buffer.active.type === 'normal') this.changes.emit('narrowing');
    this.screen.resize(size.cols, size.rows);
    this.pty.resize(size);
    for (const viewer of this.viewers) this.tellSize(viewer);
    this.changes.emit('resize');
  }

  /** Text that draws the screen, and that many lines above it. It starts with a whole line, which may hold a secret to mask. */
  drawing(scrollback: number): string {
    const { normal } = this.screen.buffer;
    return this.serializer.serialize({ scrollback: normal.baseY - firstRow(normal, scrollback) });
  }

  /** A program that asks for it is told where the text begins and ends, so no escape in it may end it early. */
  paste(text: string): Promise<void> {
    const typed = text.replaceAll(/\r?\n/g, '\r').replaceAll(/[^\P{Cc}\t\r]/gu, '');
    return this.pty.write(Buffer.from(this.screen.modes.bracketedPasteMode ? `\x1b[200~${typed}\x1b[201~` : typed));
  }

  /** Draws the screen for the stream, then follows the output until the stream closes. */
  watch(stream: LinkStream, answers: boolean, sizes: boolean): void {
    const viewer: Viewer = { stream, backlog: 0, skipping: false, answers, sizes };
    this.tellSize(viewer);
    this.viewers.add(viewer);
    stream.closed.addEventListener('abort', () => this.viewers.delete(viewer));
    if (this.hasOutput) this.show(viewer, Buffer.from(this.serializer.serialize()));
  }

  read(scrollback: number): { screen: string; cursor: { row: number; col: number } } & TerminalSize {
    const { rows, cols, buffer } = this.screen;
    const { active } = buffer;
    const lines: string[] = [];
    for (let row = Math.max(0, active.baseY - scrollback); row < active.baseY + rows; row++) {
      lines.push(active.getLine(row)?.translateToString(true) ?? '');
    }
    return {
      screen: lines.join('\n').trimEnd(),
      cursor: { row: active.cursorY + 1, col: active.cursorX + 1 },
      rows,
      cols,
    };
  }

  readForRecording(scrollback: number): string {
    return unwrapped(this.screen.buffer.active, scrollback);
  }

  /** Viewers get bytes only once the screen has them, so a redraw and what follows it never overlap. */
  private parse(bytes: Buffer): void {
    countOutput(bytes.length);
    this.unparsed += bytes.length;
    if (this.unparsed > MAX_UNPARSED_BYTES) this.pty.output.pause();
    this.screen.write(bytes, () => {
      this.unparsed -= bytes.length;
      if (this.unparsed <= MAX_UNPARSED_BYTES) this.pty.output.resume();
      this.hasOutput = true;
      for (const viewer of this.viewers) {
        viewer.skipping ||= viewer.backlog > MAX_VIEWER_BACKLOG_BYTES;
        if (!viewer.skipping) this.show(viewer, bytes);
      }
      this.changes.emit('output', bytes);
      this.changes.emit('change');
    });
  }

  private tellSize(viewer: Viewer): void {
    if (viewer.sizes) viewer.stream.sendMessage({ size: this.size }).catch(() => this.viewers.delete(viewer));
  }

  private show(viewer: Viewer, bytes: Buffer): void {
    viewer.backlog += bytes.length;
    viewer.stream.send(bytes).then(
      () => {
        viewer.backlog -= bytes.length;
        if (!viewer.skipping || viewer.backlog > 0) return;
        viewer.skipping = false;
        this.show(viewer, Buffer.from(RESET + this.serializer.serialize()));
      },
      () => this.viewers.delete(viewer),
    );
  }
}
