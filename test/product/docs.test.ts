import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PAGES, withGeneratedSections } from '../../scripts/docs/sections.js';
import { STANDBY_CATALOGUE, standbyCatalogue } from '../../scripts/docs/standby-catalogue.js';
import { buildProgram } from '../../src/cli/program.js';
import { CHECKOUT } from '../support/folders.js';
import { isSkippedByDefault } from '../support/skips.js';

const read = (page) => readFileSync(join(CHECKOUT, page), 'utf8');
/** As GitHub names a heading. */
const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(PAGES)('%s is as `npm run docs` leaves it, and its links lead somewhere', (page) => {
  expect(read(page)).toBe(withGeneratedSections(read(page)));
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, link, anchor]) => {
    const target = link ? join(dirname(page), link) : page;
    return !existsSync(join(CHECKOUT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the tools that an unbuilt checkout lists are as `npm run docs` leaves them', async () => {
  expect(read(STANDBY_CATALOGUE)).toBe(await standbyCatalogue());
});

test('the manual names every command', () => {
  const names = buildProgram().commands.map((command) => command.name());
  expect(names.filter((name) => !new RegExp(`\`${name}[ \`]`).test(read('docs/cli.md')))).toEqual([]);
});

const named = [...read('docs/security.md').matchAll(/\[([^\]]+)\]\(\.\.\/(test\/[^)]+)\)/g)];

test('each promise of the threat model names one test', () => {
  expect(named.length).toBeGreaterThan(20);
  expect(named.filter(([, title, file]) => read(file).split(title).length !== 2).map(([link]) => link)).toEqual([]);
});

test('a default run skips none of those tests', () => {
  expect(named.filter(([, title, file]) => isSkippedByDefault(read(file), title)).map(([link]) => link)).toEqual([]);
});

test.each([
  ["test.runIf(EVERYTHING).each(ENGINES)('title', run)", true],
  ["describe.skipIf(!URL)('suite', () => test('title', run)); const URL = process.env.RIGYARD_TEST_URL", true],
  ["const slow = test.runIf(CAN_MOUNT && EVERYTHING); slow('title', run)", true],
  ["test.skip('title', run)", true],
  ["test.each(EVERYTHING ? ALL : SOME)('title', run); test.skip('another', run)", false],
])('that check reads %s', (source, skipped) => {
  expect(isSkippedByDefault(source, 'title')).toBe(skipped);
});
