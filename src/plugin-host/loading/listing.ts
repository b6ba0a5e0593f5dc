import { existsSync, mkdirSync } from 'node:fs';
import { parse, stringify } from 'smol-toml';
import { z } from 'zod';
import { flag } from '../../protocol/fields.js';
import { inHome, type Places } from '../../home/places.js';
import { writePrivateFile } from '../../home/private-file.js';
import { foldKey, invalid, isTable, readTable, type Table } from '../../home/settings/settings-tables.js';
import { TomlFile } from '../../home/settings/toml-file.js';
import { BUILT_IN_POLICIES, BUILT_INS, DEFAULT_PLUGINS } from './built-ins.js';

/** One line of `plugins.toml`. */
export interface Entry {
  use: string;
  policy: boolean;
}

const HEAD = '# What this home loads, in order. A plugin is trusted code: it can do all that the server can.\n';
const listed = z.object({ use: z.string().trim().min(1), policy: flag.default(false) });

export function entryOf(typed: string, policy = false): Entry {
  const use = BUILT_INS.has(typed.toLowerCase()) ? typed.toLowerCase() : typed;
  return { use, policy: policy || BUILT_IN_POLICIES.includes(use) };
}

function parseListing(text: string): Entry[] {
  return Object.entries(parse(text)).flatMap(([key, tables]) => {
    if (foldKey(key) !== 'plugin' || !Array.isArray(tables) || !tables.every(isTable))
      throw invalid(`${key}: each plugin is a table [[plugin]], with a line such as use = "rigyard/terminal"`);
    return (tables as Table[]).map((table, index) => {
      const { use, policy } = readTable(`[[plugin]] ${index + 1}`, table, listed);
      return entryOf(use, policy);
    });
  });
}

export function readListing(places: Places): Entry[] {
  const file = new TomlFile(inHome(places, 'plugins'));
  return existsSync(file.path) ? file.reading(parseListing) : DEFAULT_PLUGINS.map((use) => entryOf(use));
}

const tableOf = ({ use, policy }: Entry, key = 'plugin'): string =>
  `\n${stringify({ [key]: [policy ? { use, policy } : { use }] }).trim()}\n`;

/** Changes the file's text, so that its comments stay, and only if that gives the wanted list. */
function rewrite(places: Places, wanted: readonly Entry[], change: (text: string) => string): void {
  const file = new TomlFile(inHome(places, 'plugins'));
  const text = change(
    existsSync(file.path)
      ? file.text
      : HEAD +
          readListing(places)
            .map((each) => tableOf(each))
            .join(''),
  );
  const says = (): string => JSON.stringify(file.reading(() => parseListing(text)));
  if (says() !== JSON.stringify(wanted))
    throw invalid(`${file.path} has a layout that this command cannot change safely. Edit it by hand.`);
  mkdirSync(places.home, { recursive: true, mode: 0o700 });
  writePrivateFile(file.path, file.text.includes('\r\n') ? text.replaceAll(/\r?\n/g, '\r\n') : text);
}

export function addEntry(places: Places, entry: Entry): void {
  rewrite(
    places,
    [...readListing(places), entry],
    (text) => `${text.trimEnd()}\n${tableOf(entry, Object.keys(parse(text)).at(-1))}`,
  );
}

export function removeEntry(places: Places, index: number): void {
  rewrite(places, readListing(places).toSpliced(index, 1), (text) => {
    const [head = '', ...tables] = `\n${text}`.split(/(?=^[ \t]*\[\[)/m);
    const comments = tables[index]?.match(/^[ \t]*#[^\n]*\n?/gm) ?? [];
    return head.slice(1) + tables.toSpliced(index, 1, ...comments).join('');
  });
}
