// Compiles the server into dist/, and bundles the guest agent into dist/guest/.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';

const require = createRequire(import.meta.url);
process.chdir(join(import.meta.dirname, '..'));
rmSync('dist', { recursive: true, force: true });

mkdirSync('dist/guest', { recursive: true });
await build({
  entryPoints: ['guest/agent.ts'],
  outfile: 'dist/guest/agent.cjs',
  bundle: true,
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
});
cpSync('assets/guest', 'dist/guest', { recursive: true });
const koffi = dirname(require.resolve('koffi'));
// A native rig's agent runs on the host itself.
for (const target of new Set(['linux_x64', 'linux_arm64', `${process.platform}_${process.arch}`])) {
  cpSync(join(koffi, `build/koffi/${target}/koffi.node`), `dist/guest/koffi-${target.replace('_', '-')}.node`);
}

execFileSync(process.execPath, [require.resolve('typescript/bin/tsc'), '--noCheck'], { stdio: 'inherit' });
// `scripts/prepare` builds again when a source file is newer than this.
writeFileSync('dist/.rigyard-built', '');
