import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Builds the terminal's image and template once, into the usual cache, so that no test waits for them. */
export default function buildImages() {
  const home = mkdtempSync(join(tmpdir(), 'rigyard-test-'));
  const env = { ...process.env, RIGYARD_HOME: home };
  try {
    for (const backend of ['qemu', 'jail']) {
      execFileSync(process.execPath, ['dist/cli/main.js', 'setup', 'terminal', '--backend', backend], {
        env,
        stdio: ['ignore', 2, 2],
      });
    }
  } finally {
    rmSync(home, { recursive: true });
  }
}
