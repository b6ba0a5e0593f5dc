import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Two lists, which are built side by side. */
const BUILDS = [
  ['terminal --backend jail', 'terminal --backend qemu', 'firefox --backend jail'],
  ['chromium --backend jail', 'webkit --backend jail'],
];

/** Builds images and the terminal's template once, into the usual cache, so that no test waits for them. */
export default async function buildImages() {
  const home = mkdtempSync(join(tmpdir(), 'rigyard-test-'));
  const build = async (list) => {
    for (const words of list) {
      const building = promisify(execFile)(process.execPath, ['dist/cli/main.js', 'setup', ...words.split(' ')], {
        env: { ...process.env, RIGYARD_HOME: home },
      });
      building.child.stderr.pipe(process.stderr);
      await building;
    }
  };
  await Promise.all(BUILDS.map(build)).finally(() => rmSync(home, { recursive: true }));
}
