import { once } from 'node:events';

/** Text from a user or a guest must not steer the terminal that shows it. */
export function printable(text: string): string {
  return text.replaceAll(
    /[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu,
    (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

let hasStatus = false;

/** Draws a line on the terminal that the next one, or any other output, replaces. */
export function showStatus(text: string): void {
  // A line that wraps could not be erased.
  const line = text && `rigyard: ${printable(text).replaceAll('\n', ' ')}`.slice(0, (process.stderr.columns || 80) - 1);
  if (line || hasStatus) process.stderr.write(`\r${line}\x1b[K`);
  hasStatus = line !== '';
}

/** Rigyard's own remarks go to stderr, so that stdout holds only results. */
export function remark(message: string): void {
  showStatus('');
  process.stderr.write(`rigyard: ${printable(message)}\n`);
}

export async function write(stream: NodeJS.WritableStream, data: string | Uint8Array): Promise<void> {
  if ('isTTY' in stream && stream.isTTY) showStatus('');
  if (!stream.write(data)) await once(stream, 'drain');
}

export function print(text: string): Promise<void> {
  return write(process.stdout, `${printable(text)}\n`);
}

export function printJson(value: unknown): Promise<void> {
  return write(process.stdout, `${JSON.stringify(value, null, 2)}\n`);
}

export interface JsonFlag {
  json?: boolean;
}

/** Prints a command's result: the value with `--json`, and otherwise the text. */
export function printResult({ json }: JsonFlag, value: unknown, text: string): Promise<void> {
  return json ? printJson(value) : print(text);
}

export type Columns<Row> = Record<string, (row: Row) => string | number | null | undefined>;

export function printTable<Row>(rows: readonly Row[], columns: Columns<Row>, whenEmpty: string): Promise<void> {
  if (rows.length === 0) return print(whenEmpty);
  const cell = (value: string | number | null | undefined): string =>
    printable(`${value ?? '-'}`).replaceAll('\n', '\\n');
  const lines = [Object.keys(columns), ...rows.map((row) => Object.values(columns).map((read) => cell(read(row))))];
  const widths = Object.keys(columns).map((_, index) =>
    lines.reduce((most, line) => Math.max(most, line[index]?.length ?? 0), 0),
  );
  const padded = (line: string[]): string =>
    line
      .map((text, index) => text.padEnd(widths[index] ?? 0))
      .join('  ')
      .trimEnd();
  return print(lines.map(padded).join('\n'));
}

/** Prints a command's list: as `{ [name]: rows }` with `--json`, and otherwise as a table. */
export function printList<Row>(
  { json }: JsonFlag,
  name: string,
  rows: readonly Row[],
  columns: Columns<Row>,
  whenEmpty = `There are no ${name}.`,
): Promise<void> {
  return json ? printJson({ [name]: rows }) : printTable(rows, columns, whenEmpty);
}

/** Reports the stages of a long wait, but not those that every open has. */
export function reportStage(stage: string): void {
  if (!/^(starting|copying)/.test(stage)) remark(stage);
}
