import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { LiveGateSettings } from '../../src/home/settings/gate-settings.js';

test.each([
  ['emptied', (file: string) => writeFileSync(file, '')],
  ['removed', (file: string) => rmSync(file)],
])('a settings file that is %s as it is saved keeps its rules, unless it stays so', async (_how, blank) => {
  const home = mkdtempSync(join(tmpdir(), 'rigyard-test-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const file = join(home, 'settings.toml');
  const save = (rule: string) => writeFileSync(file, `[gate]\nallow = ["${rule}"]\n`);
  save('a.test');
  using gate = new LiveGateSettings({ home }, { allow: [], hosts: {} }, expect.unreachable);
  expect(gate.current().allow).toEqual(['a.test']);

  blank(file);
  expect(gate.current().allow).toEqual(['a.test']);
  save('other.test');
  expect(gate.current().allow).toEqual(['other.test']);
  blank(file);
  await expect.poll(() => gate.current().allow).toEqual([]);
});
