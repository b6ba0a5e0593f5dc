import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { debianTar } from './image-stock.js';
import { IMAGES } from './scope.js';

/** Builds images and the terminal's template once, into the usual cache, so that no test waits for them. */
export default async function buildImages() {
  // Real phones need none, and their host may be a Mac.
  if (process.env.RIGYARD_TEST_PHONE) return;
  const home = mkdtempSync(join(tmpdir(), 'rigyard-test-'));
  writeFileSync(join(home, 'settings.toml'), IMAGES);
  const run = (program, ...args) => {
    const running = promisify(execFile)(program, args, { env: { ...process.env, RIGYARD_HOME: home } });
    running.child.stderr.pipe(process.stderr);
    return running;
  };
  const setUp = (...words) => run(process.execPath, 'dist/cli/main.js', 'setup', ...words);
  await Promise.all([
    setUp('--backend', 'jail'),
    run('scripts/libvirt-bindings')
      .then(() => debianTar())
      .then(() => setUp('terminal', '--backend', 'qemu')),
  ]).finally(() => rmSync(home, { recursive: true }));
}
