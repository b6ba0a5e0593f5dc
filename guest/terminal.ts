import { EventEmitter } from 'node:events';
import { StringDecoder } from 'node:string_decoder';
import { SerializeAddon } from '@xterm/addon-serialize';
import xterm from '@xterm/headless';
import type { Command, TerminalSize } from '../src/protocol/guest-services.js';
import type { LinkStream } from '../src/protocol/link.js';
import { countOutput } from './activity.js';
import type { Exit } from './processes.js';
import { type Pty, startPty } from './pty.js';
import { drawing, unwrapped } from './screen-lines.js';
import { TypedLine } from './typed-line.js';

const SCROLLBACK_LINES = 1000;
const MAX_UNPARSED_BYTES = 128 * 1024;
/** A viewer that is this far behind skips ahead to a fresh picture, and holds back no one. */
const MAX_VIEWER_BACKLOG_BYTES = 1024 * 1024;
/** Output with more lines than this is no echo of keys. */
const MAX_ECHOED_LINES = 32;
const RESET = '\x1bc';

interface Viewer {
  stream: LinkStream;
  backlog: number;
  skipping: boolean;
  answers: boolean;
  sizes: boolean;
}

/** The same bytes, with the first few line feeds and the last one as pieces of their own. */
function splitAtLineFeeds(bytes: Buffer): Buffer[] {
  const pieces: Buffer[] = [];
  let from = 0;
  for (let lines = 0, at = bytes.indexOf('\n'); at >= 0; at = bytes.indexOf('\n', from)) {
    if (++lines > MAX_ECHOED_LINES) at = bytes.lastIndexOf('\n');
    pieces.push(bytes.subarray(from, at), bytes.subarray(at, at + 1));
    from = at + 1;
  }
  return [...pieces, bytes.subarray(from)].filter(({ length }) => length > 0);
}

/** A PTY with an emulated screen, so that it can be redrawn for a new viewer and read by an agent. */
export class Terminal {
  /** Emits `change`. For a recording, it emits `print` with text, `redraw-now` with any new size, and `redraw-soon`. */
  readonly changes = new EventEmitter().setMaxListeners(0);
  readonly ended: Promise<Exit>;
  exit: Exit | undefined;
  hasOutput = false;
  private readonly screen: xterm.Terminal;
  private readonly serializer = new SerializeAddon();
  private readonly viewers = new Set<Viewer>();
  private readonly decoder = new StringDecoder();
  private readonly typedLine: TypedLine;
  private unparsed = 0;
  private awaitingViewer: NodeJS.Timeout | undefined;

  static async start(size: TerminalSize, command: Partial<Command>): Promise<Terminal> {
    return new Terminal(await startPty(size, command), command, size);
  }

  private constructor(
    readonly pty: Pty,
    readonly command: Partial<Command>,
    size: TerminalSize,
  ) {
    this.screen = new xterm.Terminal({
      ...size,
      scrollback: SCROLLBACK_LINES,
      allowProposedApi: true,
      logLevel: 'off',
    });
    this.screen.loadAddon(this.serializer);
    this.typedLine = new TypedLine(this.screen, {
      print: (text) => this.changes.emit('print', text),
      redrawNow: () => this.changes.emit('redraw-now'),
      redrawSoon: () => this.changes.emit('redraw-soon'),
    });
    // Programs ask their terminal questions. An attached terminal may answer for itself.
    this.screen.onData((answer) => {
      if (![...this.viewers].some((viewer) => viewer.answers)) void pty.write(Buffer.from(answer));
    });
    pty.output.on('data', (bytes: Buffer) => {
      for (const piece of this.typedLine.isHolding ? splitAtLineFeeds(bytes) : [bytes]) this.parse(piece);
    });
    this.ended = pty.exited.then(async (exit) => {
      await new Promise<void>((parsed) => this.screen.write('', parsed));
      this.typedLine.end();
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
    // Narrowing cuts off the cursor's line, and no mask would know the rest of a secret there. So it is drawn before.
    const cutsLine = size.cols < this.screen.cols && this.screen.buffer.active.type === 'normal';
    if (cutsLine) this.changes.emit('redraw-now', size);
    this.screen.resize(size.cols, size.rows);
    this.pty.resize(size);
    for (const viewer of this.viewers) this.tellSize(viewer);
    if (!cutsLine) this.changes.emit('redraw-now');
  }

  /** Draws the screen for a recording to start again from. A line that is being typed is left out. */
  drawing(scrollback: number): string {
    return drawing(this.screen, scrollback, this.typedLine.rowsToHide());
  }

  /** Whether the screen may show more than a recording has been given. */
  get isHolding(): boolean {
    return this.typedLine.isHolding;
  }

  type(keys: Buffer): Promise<void> {
    this.typedLine.type(keys);
    return this.pty.write(keys);
  }

  /** A program that asks for it is told where the text begins and ends, so no escape in it may end it early. */
  paste(text: string): Promise<void> {
    const typed = text.replaceAll(/\r?\n/g, '\r').replaceAll(/[^\P{Cc}\t\r]/gu, '');
    return this.type(Buffer.from(this.screen.modes.bracketedPasteMode ? `\x1b[200~${typed}\x1b[201~` : typed));
  }

  /** Holds the output back until someone attaches, so that their own terminal gets all of it, and its first questions. */
  awaitViewer(withinMs: number): void {
    this.pty.output.pause();
    this.awaitingViewer = setTimeout(() => this.pty.output.resume(), withinMs);
  }

  /** Draws the screen for the stream, then follows the output until the stream closes. */
  watch(stream: LinkStream, answers: boolean, sizes: boolean): void {
    const viewer: Viewer = { stream, backlog: 0, skipping: false, answers, sizes };
    this.tellSize(viewer);
    this.viewers.add(viewer);
    stream.closed.addEventListener('abort', () => this.viewers.delete(viewer));
    if (this.hasOutput) this.show(viewer, Buffer.from(this.serializer.serialize()));
    if (!this.awaitingViewer) return;
    clearTimeout(this.awaitingViewer);
    this.awaitingViewer = undefined;
    this.pty.output.resume();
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
      this.typedLine.take(this.decoder.write(bytes));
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
