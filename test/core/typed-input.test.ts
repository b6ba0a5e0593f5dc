import { inspect } from 'node:util';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isProjectFolder } from '../../src/plugins/mcp/starting-folder.js';
import { loadSetup } from '../../src/plugin-host/loading/set-up.js';
import { parseSettings } from '../support/scope.js';
import { parseAction } from '../../src/plugin/action-input.js';
import { auditFilter } from '../../src/protocol/history.js';
import { parseDuration, parseSize } from '../../src/protocol/units.js';
import { terminal } from '../../src/surfaces/terminal/terminal.js';
import { scratch } from '../support/folders.js';

test.each(['15m', '15 min', ' 15 Minutes ', '900s', '0.25h', '14m 60s'])('%j is fifteen minutes', (text) => {
  expect(parseDuration(text)).toBe(900_000);
});
test.each(['2 weeks', '2w', '2 wks', '1 Week 7 days'])('%j is fourteen days', (text) => {
  expect(parseDuration(text)).toBe(14 * 86_400_000);
});
test.each(['15', '', '-1m', '15 months', '1,5h', 'm'])('%j is no duration', (text) => {
  expect(parseDuration(text)).toBeUndefined();
});
test.each(['1GB', '1 gb', '1GiB', '1024MB', '1g'])('%j is a gigabyte', (text) => {
  expect(parseSize(text)).toBe(1024 ** 3);
});
test.each([
  '2030-01-31T09:00:00Z',
  '2030-01-31 10:00+01:00',
  '2030-01-31t10:00:00 01:00',
  '2030-01-31 09:00:00 UTC',
  '2030-01-31 10:00:00 +0100',
  '2030-01-31 10:00:00  0100',
  '2030-01-31 04:00:00.000000-05',
  '2030-01-31T14:30:00,000000000+05:30',
])('%j is a time', (since) => {
  expect(auditFilter.parse({ since }).since).toBe('2030-01-31T09:00:00.000Z');
});

describe('settings', () => {
  test('the defaults', () => {
    const { server, rigs, surfaces } = parseSettings('');
    expect([server.host, rigs.backend]).toEqual(['127.0.0.1', 'qemu']);
    expect(surfaces.get('terminal')).toMatchObject({
      memoryBytes: 1024 ** 3,
      idleMs: 45 * 60_000,
      lifetimeMs: 8 * 3_600_000,
    });
  });

  test('a BOM, CRLF, letter case and spaces make no difference', async () => {
    const load = async (text) => (await loadSetup({ home: scratch({ 'settings.toml': text }) })).settings;
    const clean = await load(
      '[rigs]\nbackend = "jail"\nmemory_budget = "2GB"\n[terminal]\nidle = "15m"\npackages = ["sl"]\n',
    );
    const typed = await load(
      '\ufeff[Rigs]\r\nBackend = " Jail"\r\nmemory-budget = "2 gb"\r\n[terminal] \r\nIDLE="15 min"\r\npackages=["SL "]',
    );
    // Settings hold bound functions, of which no two are equal.
    const whole = { depth: null, maxArrayLength: null, maxStringLength: null };
    expect(inspect(typed, whole)).toBe(inspect(clean, whole));
    expect(clean.surfaces.get('terminal').images.get(null).packages).toContain('sl');
  });

  test.each([
    ['[terminal]\nidle = 15', /terminal\.idle: expected a time with its unit/],
    ['[terminal]\nmemory = "lots"', /terminal\.memory: expected a size/],
    ['[terminal]\nidel = "5m"', /terminal\.idel: no such setting.*idle/],
    ['[terminal]\npackages = ["a; rm"]', /terminal\.packages\.0: expected the name of one Debian package/],
    ['[terminal]\nidle = "5m"\nIdle = "6m"', /terminal\.idle: it is set twice/],
    ['[rigs]\nbackend = "docker"', /rigs\.backend: .*qemu/],
    ['idle = "5m"', /idle: a setting belongs under a table/],
    ['[rigs]\nbackend = jail', /line 2/],
  ])('%j is refused by name', async (text, message) => {
    const home = scratch({ 'settings.toml': text });
    await expect(loadSetup({ home })).rejects.toThrow(message);
    await expect(loadSetup({ home })).rejects.toThrow(`${join(home, 'settings.toml')}, line `);
  });

  test('an unknown table is reported', () => {
    expect(parseSettings('[termnal]\nidle = "5m"').warnings).toEqual([expect.stringMatching(/\[termnal\] is ignored/)]);
  });
});

describe('actions', () => {
  const parse = (request) => parseAction(terminal, request, false).input;

  test('"false", "3" and null are read as meant', () => {
    expect(parse({ action: ' Write_File', path: 'a', content: 'false', append: 'false' })).toEqual({
      path: 'a',
      content: 'false',
      append: false,
    });
    expect(parse({ action: 'exec', argv: '["ls"]', command: null, timeout_ms: '3' })).toEqual({
      argv: ['ls'],
      timeout_ms: 3,
    });
  });

  test.each([
    [{}, /^action: expected one of exec/],
    [{ action: 'put_file', path: 'a' }, /^action:/],
    [{ action: 'constructor' }, /^action:/],
    [{ action: 'exec' }, /^command: required/],
    [{ action: 'exec', cmd: 'ls' }, /^cmd: exec has no such field/],
    [{ action: 'exec', command: 'ls', timeout_ms: 'soon' }, /^timeout_ms:/],
    [{ action: 'exec', command: 'a\0b' }, /^command: must not hold a NUL/],
    [{ action: 'exec', command: 'ls', env: { 'A=B': 'c' } }, /^env\.A=B: is not the name of a variable/],
    [{ action: 'pty_keys', keys: ['hello'] }, /^keys\.0: expected one key/],
  ])('%j is refused by name', (request, message) => {
    expect(() => parse(request)).toThrow(message);
  });
});

test.each([
  ['/', false],
  ['/home', false],
  ['/home/bob', false],
  ['/srv', false],
  ['/srv/ada', false],
  ['/srv/ada/app', true],
  ['/srv/ad', true],
])('with the home /srv/ada, is %s a project? %s', (folder, answer) => {
  expect(isProjectFolder(folder, ['/srv/ada'])).toBe(answer);
});
