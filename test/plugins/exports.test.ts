import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/adapters/host/package-files.js';
import * as api from '../../src/entry/plugin.js';

const read = (path: string): string => readFileSync(packageFile(path), 'utf8');
const namesIn = (text: string, lists: RegExp): string[] =>
  [...text.matchAll(lists)].flatMap(([, list]) => list.match(/\b(?!type\b)\w+/g));

const exported = namesIn(read('src/plugin/public.ts'), /^export (?:type )?\{([^}]*)\}/gm);

test('rigyard/plugin exports exactly the names that the manual lists', () => {
  const [, section] = /^## Exports\n(.*?)^## /ms.exec(read('docs/plugins.md'));
  expect(namesIn(section, /^\| (`[^|]*) \|/gm).sort()).toEqual(exported.toSorted());
  expect(exported).toEqual(expect.arrayContaining(Object.keys(api)));
});

test('the manual, the examples and a new plugin import only those', () => {
  const files = ['docs', 'examples', 'skills', 'assets/new-plugin'].flatMap((folder) =>
    readdirSync(packageFile(folder), { recursive: true, encoding: 'utf8' }).map((name) => `${folder}/${name}`),
  );
  const texts = ['README.md', ...files].filter((path) => /\.(md|ts|in)$/.test(path)).map(read);
  const imported = namesIn(texts.join('\n'), /import (?:type )?\{([^}]*)\} from 'rigyard\/plugin'/g);
  expect(imported).toContain('definePlugin');
  expect(imported.filter((name) => !exported.includes(name))).toEqual([]);
});
