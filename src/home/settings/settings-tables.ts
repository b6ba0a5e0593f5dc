import { parse } from 'smol-toml';
import { z } from 'zod';
import { parseInput, RigyardError } from '../../protocol/errors.js';

export type Table = Record<string, unknown>;

export const invalid = (detail: string): RigyardError => new RigyardError('invalid', detail);
export const isTable = (value: unknown): value is Table => z.record(z.string(), z.unknown()).safeParse(value).success;
export const foldKey = (key: string): string => key.trim().toLowerCase().replaceAll('-', '_');

/** A key means the same in any letter case, and with dashes. */
export function foldKeys(table: Table, prefix: string): Map<string, unknown> {
  const folded = new Map<string, unknown>();
  for (const [key, value] of Object.entries(table)) {
    const name = foldKey(key);
    if (folded.has(name)) throw invalid(`${prefix}${name}: it is set twice, in different spellings`);
    folded.set(name, value);
  }
  return folded;
}

export function readTable<Schema extends z.ZodObject>(name: string, table: Table, schema: Schema): z.output<Schema> {
  const values = foldKeys(table, `${name}.`);
  const stray = [...values.keys()].find((key) => !Object.hasOwn(schema.shape, key));
  if (stray !== undefined) {
    throw invalid(
      `${name}.${stray}: no such setting. [${name}] takes ${Object.keys(schema.shape).join(', ') || 'none'}.`,
    );
  }
  return parseInput(schema, Object.fromEntries(values), [name]);
}

/** The tables of `settings.toml`. Each is read once. */
export class Tables {
  readonly unread: Map<string, unknown>;

  constructor(text: string) {
    this.unread = foldKeys(parse(text), '');
    for (const [name, value] of this.unread) {
      if (!isTable(value)) throw invalid(`${name}: a setting belongs under a table, such as [rigs] or [terminal]`);
    }
  }

  raw(name: string): Table {
    const table = this.unread.get(foldKey(name));
    this.unread.delete(foldKey(name));
    return isTable(table) ? table : {};
  }

  take<Schema extends z.ZodObject>(name: string, schema: Schema): z.output<Schema> {
    return readTable(name, this.raw(name), schema);
  }

  /** Takes the keys that the schema has, and leaves the rest for another reader. */
  share<Schema extends z.ZodObject>(name: string, schema: Schema): z.output<Schema> {
    const entries = Object.entries(this.raw(name));
    const part = (own: boolean): Table =>
      Object.fromEntries(entries.filter(([key]) => Object.hasOwn(schema.shape, foldKey(key)) === own));
    this.unread.set(foldKey(name), part(false));
    return readTable(name, part(true), schema);
  }
}
