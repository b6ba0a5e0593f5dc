// A line of text can take several rows of a screen. A secret is whole only in its line.
import { SerializeAddon } from '@xterm/addon-serialize';
import type { IBuffer, IBufferLine, Terminal as Screen } from '@xterm/headless';

/** Counted from the top of the scrollback. */
export interface Rows {
  first: number;
  last: number;
}

const ENDS_IN_PROMPT = /(?:^|[$#>%:?\]] )$/;

export const cursorRow = (buffer: IBuffer): number => buffer.baseY + buffer.cursorY;

export function isFull(buffer: IBuffer, row: number): boolean {
  const line = row < 0 ? undefined : buffer.getLine(row);
  const last = line?.getCell(line.length - 1);
  return last !== undefined && (last.getChars() !== '' || last.getWidth() === 0);
}

/** The emulator forgets that a row wraps when an editor steps into it, so a full row counts as wrapping too. */
export function lineAround(buffer: IBuffer, row: number): Rows {
  const continues = (at: number): boolean =>
    Boolean(buffer.getLine(at)?.isWrapped) || (buffer.type === 'normal' && isFull(buffer, at - 1));
  const rows = { first: row, last: row };
  while (rows.first > 0 && continues(rows.first)) rows.first--;
  while (rows.last < buffer.length - 1 && continues(rows.last + 1)) rows.last++;
  return rows;
}

/** With `endColumn`, the last row is read up to there, blanks included. */
export function textOf(buffer: IBuffer, { first, last }: Rows, endColumn?: number): string {
  let text = '';
  for (let row = first; row < last; row++) text += buffer.getLine(row)?.translateToString(true) ?? '';
  return text + (buffer.getLine(last)?.translateToString(endColumn === undefined, 0, endColumn) ?? '');
}

/** Tells the emulator again that the rows after the first `skippedChars` wrap. It has no public way to do so. */
export function joinRows(buffer: IBuffer, { first, last }: Rows, skippedChars: number): void {
  const columns = buffer.getLine(first)?.length ?? 1;
  for (let row = first + Math.floor(skippedChars / columns) + 1; row <= last; row++)
    Object.assign(Reflect.get(buffer.getLine(row) ?? {}, '_line') ?? {}, { isWrapped: true });
}

/** The row that is that far above the screen or, if a longer line wraps into it, the row in which that line starts. */
function firstRow(buffer: IBuffer, scrollback: number): number {
  let row = Math.max(0, buffer.baseY - scrollback);
  while (row > 0 && buffer.getLine(row)?.isWrapped) row--;
  return row;
}

/** The screen as text, in which no line wraps, and a line that is being typed is left out. */
export function unwrapped(buffer: IBuffer, scrollback: number): string {
  const lines: string[] = [];
  let typing = -1;
  for (let row = firstRow(buffer, scrollback); row < buffer.length; row++) {
    const line = buffer.getLine(row);
    lines.push(((line?.isWrapped && lines.pop()) || '') + (line?.translateToString(true) ?? ''));
    if (row === cursorRow(buffer)) typing = lines.length - 1;
  }
  if (!ENDS_IN_PROMPT.test(lines[typing] ?? '')) lines[typing] = '…';
  return lines.join('\n').trimEnd();
}

function withBlankRows(buffer: IBuffer, { first, last }: Rows): IBuffer {
  const getLine = (row: number): IBufferLine | undefined => {
    const line = buffer.getLine(row);
    if (!line || row < first || row > last) return line;
    return { isWrapped: false, length: line.length, getCell: () => buffer.getNullCell(), translateToString: () => '' };
  };
  return Object.create(buffer, { getLine: { value: getLine } });
}

/** Text that draws the screen, and that many lines above it. Hidden rows are blank, with the cursor at their start. */
export function drawing(screen: Screen, scrollback: number, hidden: Rows | undefined): string {
  const { active, normal, alternate } = screen.buffer;
  const buffer = { active, normal, alternate, ...(hidden && { [active.type]: withBlankRows(active, hidden) }) };
  const serializer = new SerializeAddon();
  serializer.activate(Object.create(screen, { buffer: { value: buffer } }));
  const text = serializer.serialize({ scrollback: normal.baseY - firstRow(normal, scrollback) });
  return hidden ? `${text}\x1b[${Math.max(0, hidden.first - active.baseY) + 1}H` : text;
}
