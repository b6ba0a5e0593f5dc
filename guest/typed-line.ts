/* oxlint-disable no-control-regex -- keys and escape sequences are this file's subject */
import type { IBuffer, IMarker, Terminal as Screen } from '@xterm/headless';
import { cursorRow, isFull, joinRows, lineAround, type Rows, textOf } from './screen-lines.js';

/** Enter, Ctrl-C and Ctrl-D. */
const ENDING_KEY = /[\r\n\x03\x04]/;
/** What a viewer's terminal sends by itself: answers, changes of focus, and the marks around a paste. */
const NOT_KEYS = /\x1b\[(?:[?>\d;]*[cRnIO]|20[01]~)/g;
/** Output that does more than a line editor does to its line. */
const BEYOND_LINE = /[\n\v\f]|\x1b(?:[78DEMc]|\[[\d;]*[EFHLMSTdfrsu]|\[[123]J|\[\?(?:47|104[79])[hl])/;
const EDIT = /\x08|\x1b\[\d*[@P]/;
const COLOUR = /\x1b\[[\d;:]*m/g;
const MAX_KEY_CHARS = 4096;
const MAX_HELD_CHARS = 64 * 1024;
/** A taller line is recorded before its start can scroll away. */
const MAX_ROWS = 500;

interface Held {
  start: IMarker | undefined;
  /** What the recording has of the line, up to the cursor. */
  recorded: string;
  wasAtEnd: boolean;
  /** The line's text and first row, as of the last output. */
  last: { text: string; row: number };
  keys: string;
  /** The output that was held back. */
  output: string;
  /** Its output is an echo of keys, and is never recorded. */
  isEdited: boolean;
  /** The recording's screen differs in more than the end of this line. */
  needsRedraw: boolean;
}

export interface Recorded {
  print(text: string): void;
  /** The screen must be drawn afresh, before anything else is printed. */
  redrawNow(): void;
  redrawSoon(): void;
}

/**
 * Keeps the echo of keys out of a recording, since no mask can find a secret in the steps by which a line was edited.
 * The line is recorded as the screen shows it, once it is ended or left.
 */
export class TypedLine {
  private held: Held | undefined;
  /** Keys were typed beyond the last line's end, so any new line may show them. */
  private isTypedAhead = false;
  /** The rows of a line that has ended, while the screen is drawn without it. */
  private ending: Rows | undefined;

  constructor(
    private readonly screen: Screen,
    private readonly recorded: Recorded,
  ) {}

  /** While this is true, `take` needs each line feed by itself. */
  get isHolding(): boolean {
    return this.held !== undefined;
  }

  private get buffer(): IBuffer {
    return this.screen.buffer.active;
  }

  type(bytes: Buffer): void {
    const keys = bytes.subarray(-MAX_KEY_CHARS).toString().replaceAll(NOT_KEYS, '');
    if (keys === '') return;
    const held = (this.held ??= this.hold());
    held.keys = (held.keys + keys).slice(-MAX_KEY_CHARS);
  }

  /** Takes output that the screen has just taken. */
  take(text: string): void {
    const { held, buffer } = this;
    if (!held) return this.recorded.print(text);
    held.output = (held.isEdited ? held.output.slice(-200) : held.output) + text;
    if (text === '\n' && !this.staysInLine(held)) return this.release(held, cursorRow(buffer) - 1);
    const rows = lineAround(buffer, cursorRow(buffer));
    const now = { text: textOf(buffer, rows), row: rows.first };
    if (text === '\n' || (!BEYOND_LINE.test(text) && rows.first === held.start?.line)) {
      held.isEdited ||= held.keys ? now.text !== held.last.text : EDIT.test(text);
    } else if (this.echoes(held) || (held.isEdited && (now.row === held.last.row || now.text === held.last.text))) {
      held.isEdited = held.needsRedraw = true;
      this.recorded.redrawSoon();
    } else return this.release(held);
    held.last = now;
    if (held.isEdited) joinRows(buffer, rows, held.recorded.length);
    if (rows.last - rows.first > MAX_ROWS || held.output.length > MAX_HELD_CHARS) this.release(held, cursorRow(buffer));
  }

  /** For a shell that has ended. A line that was never entered stays out. */
  end(): void {
    const { held } = this;
    if (held && (!held.isEdited || ENDING_KEY.test(held.keys))) this.release(held, cursorRow(this.buffer));
  }

  /** The rows to leave out of a drawing that the recording starts again from. */
  rowsToHide(): Rows | undefined {
    const { held, buffer } = this;
    if (!held) return this.ending;
    held.needsRedraw = true;
    const isChanged = held.isEdited || held.last.text.trimEnd() !== held.recorded.trimEnd();
    return isChanged ? lineAround(buffer, cursorRow(buffer)) : undefined;
  }

  private hold(): Held {
    const { buffer, screen } = this;
    const row = cursorRow(buffer);
    const rows = lineAround(buffer, row);
    const text = textOf(buffer, rows);
    const recorded = textOf(buffer, { first: rows.first, last: row }, buffer.cursorX);
    return {
      start: screen.registerMarker(rows.first - row),
      recorded,
      wasAtEnd: text.trimEnd().length <= recorded.length,
      last: { text, row: rows.first },
      keys: '',
      output: '',
      isEdited: false,
      needsRedraw: false,
    };
  }

  /** An editor also uses a line feed to step down through a line that wraps. */
  private staysInLine({ keys }: Held): boolean {
    const row = cursorRow(this.buffer);
    const isUnfinished = keys !== '' && !ENDING_KEY.test(keys);
    return isFull(this.buffer, row - 1) && (isUnfinished || Boolean(this.buffer.getLine(row)?.translateToString(true)));
  }

  /** Whether the last key stands before the cursor, as it does when text is typed into a full-screen program. */
  private echoes({ keys }: Held): boolean {
    const { buffer } = this;
    const key = keys.at(-1);
    const before = buffer.getLine(cursorRow(buffer))?.getCell(buffer.cursorX - 1);
    return key !== undefined && key !== ' ' && before?.getChars() === key;
  }

  /** `row` is one of the line's, if the screen still shows it. */
  private release(held: Held, row?: number): void {
    this.held = undefined;
    if (!held.isEdited && !held.needsRedraw) this.recorded.print(held.output);
    else if (row === undefined) this.recorded.redrawNow();
    else this.printLine(held, row);
    held.start?.dispose();
    if (held.keys !== '') this.isTypedAhead = goesOn(held.keys);
    if (this.isTypedAhead && this.buffer.type === 'normal') this.held = this.hold();
  }

  private printLine(held: Held, row: number): void {
    const { buffer } = this;
    const rows = { first: lineAround(buffer, row).first, last: row };
    const text = textOf(buffer, rows);
    const isInPlace = !held.needsRedraw && held.wasAtEnd && rows.first === held.start?.line;
    const follows = isInPlace && text.startsWith(held.recorded);
    if (!follows) {
      // The cursor cannot go back to the start of a line that is taller than the screen.
      if (rows.first < buffer.baseY) return this.recorded.redrawNow();
      this.ending = rows;
      this.recorded.redrawNow();
      this.ending = undefined;
    }
    const colour = held.output.match(COLOUR)?.at(-1) ?? '';
    const lineEnd = row < cursorRow(buffer) ? `\r\n${buffer.cursorX > 0 ? `\x1b[${buffer.cursorX}C` : ''}` : '';
    this.recorded.print(text.slice(follows ? held.recorded.length : 0) + colour + lineEnd);
  }
}

/** Whether these keys leave a line unfinished, or edit one after the first. */
function goesOn(keys: string): boolean {
  const [, ...later] = keys.split(ENDING_KEY);
  return later.at(-1) !== '' || later.some((line) => /[^\P{Cc}\t]/u.test(line));
}
