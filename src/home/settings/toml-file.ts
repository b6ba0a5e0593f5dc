import { existsSync, readFileSync } from 'node:fs';
import { TomlError } from 'smol-toml';
import { messageOf, RigyardError } from '../../protocol/errors.js';

const fold = (name: string): string =>
  name
    .replaceAll(/["'\s]/g, '')
    .toLowerCase()
    .replaceAll('-', '_');

/** The line that a message such as `gate.allow.0: …` is about: that key's, or else its table's. The parser keeps none. */
function lineOf(text: string, message: string): number | undefined {
  const about = `${fold(message.split(': ')[0] ?? '')}.`;
  let table = '';
  let best = { length: 0, line: 0 };
  for (const [index, line] of text.split('\n').entries()) {
    const header = /^\s*\[\[?([^\]]+)\]/.exec(line)?.[1];
    if (header) table = `${fold(header)}.`;
    const key = /^([^=#[]+)=/.exec(line)?.[1];
    const path = key ? `${table}${fold(key)}.` : header && table;
    if (path && about.startsWith(path) && path.length > best.length) best = { length: path.length, line: index + 1 };
  }
  return best.line || undefined;
}

/** A file that a person edits. */
export class TomlFile {
  private read: string | undefined;

  constructor(readonly path: string) {}

  /** Empty if there is no such file. */
  get text(): string {
    return (this.read ??= existsSync(this.path)
      ? new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(this.path))
      : '');
  }

  /** What the work throws is told with the file's path and line. */
  reading<T>(work: (text: string) => T): T {
    try {
      return work(this.text);
    } catch (error) {
      const message = messageOf(error).trim();
      const line = error instanceof TomlError ? error.line : lineOf(this.read ?? '', message);
      throw new RigyardError('invalid', `${this.path}${line ? `, line ${line}` : ''}: ${message}`);
    }
  }
}
