import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { CHECKOUT } from './folders.js';

export const example = (name) => join(CHECKOUT, `examples/plugins/${name}.ts`);

/** Lists these. One that is given as `{ name, code }` is written into the home first. */
export function listPlugins(home, ...entries) {
  mkdirSync(join(home.folder, 'mine'), { recursive: true });
  const plugin = entries.map((entry) => {
    if (typeof entry === 'string') return { use: entry };
    const { name, code, ...rest } = entry;
    if (code === undefined) return rest;
    const head = "import { defineAction, definePlugin, z } from 'rigyard/plugin';";
    const body = `export default definePlugin({ name: '${name}', description: 'A test', ${code} });`;
    writeFileSync(join(home.folder, `mine/${name}.ts`), `${head}\n${body}\n`);
    return { use: `./mine/${name}.ts`, ...rest };
  });
  writeFileSync(join(home.folder, 'plugins.toml'), stringify({ plugin }));
  return home;
}

/** The source of an action whose reply is what this expression gives. */
export const actionOf = (expression) =>
  `defineAction({ description: 'Does it', input: z.object({}), mutates: false, record: () => ({}),
     run: async (_input, context) => ({ summary: String(await (${expression})), fields: {} }) })`;

/** For a test in which a plugin is meant to fail: gives the logged faults, and clears them. */
export function takeFaults(home) {
  const faults = home.log.split('\n').filter((line) => line.includes('"level":50'));
  home.log = '';
  writeFileSync(join(home.folder, 'server.log'), '');
  return faults.map((line) => JSON.parse(line).msg);
}

/** The tests' one image holds the packages of all three. Without one of them, another would be built. */
export const IMAGED = ['rigyard/terminal', 'rigyard/browser', 'rigyard/computer'];
