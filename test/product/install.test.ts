import { execFileSync, spawn } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKOUT, scratch } from '../support/folders.js';
import { freshHome, outcomeOf } from '../support/home.js';

// `scripts/install-matrix` has npm do the installing, which needs its registry and a compiler.
test('the packed files run from a path with a space, with none but the required dependencies', async () => {
  const { scripts: _scripts, ...manifest } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
  // Packing the checkout itself would build it again, under the other tests.
  const source = scratch({ 'package.json': JSON.stringify(manifest) });
  for (const name of ['dist', 'assets', 'scripts'])
    cpSync(join(CHECKOUT, name), join(source, name), { recursive: true });
  const packed = String(execFileSync('npm', ['pack', '--silent'], { cwd: source })).trim();

  const project = join(scratch({ 'my project/package.json': '{"type": "module"}' }), 'my project');
  const inModules = (name) => {
    const path = join(project, 'node_modules', name);
    mkdirSync(dirname(path), { recursive: true });
    return path;
  };
  execFileSync('tar', ['-xzf', join(source, packed), '--strip-components=1', '-C', dirname(inModules('rigyard/dist'))]);
  for (const name of [...Object.keys(manifest.dependencies), 'typescript', '@types/node'])
    symlinkSync(join(CHECKOUT, 'node_modules', name), inModules(name));
  symlinkSync(`../rigyard/${manifest.bin.rigyard}`, inModules('.bin/rigyard'));
  chmodSync(inModules('.bin/rigyard'), 0o755);

  const check = spawn(join(CHECKOUT, 'scripts/check-install'), [project], { env: freshHome().env });
  const { status, stdout, stderr } = await outcomeOf(check);
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/run works.*console is served.*nodenext.*bundler/s);
});
