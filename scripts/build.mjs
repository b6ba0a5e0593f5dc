// Compiles the server into dist/, and bundles what runs in a guest into dist/guest/.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { buildConsole } from './build-console.mjs';
import { buildWorker } from './build-worker.mjs';

const require = createRequire(import.meta.url);
process.chdir(join(import.meta.dirname, '..'));
rmSync('dist', { recursive: true, force: true });

mkdirSync('dist/guest', { recursive: true });
const BROWSER = 'src/surfaces/browser';
const FOR_NODE = { platform: 'node', target: 'node20' };
const BUNDLES = {
  'agent.cjs': ['guest/agent.ts', FOR_NODE],
  'project.cjs': ['guest/project/main.ts', FOR_NODE],
  'browser.cjs': [`${BROWSER}/driver/main.ts`, FOR_NODE],
  'computer.cjs': ['src/surfaces/computer/driver/main.ts', FOR_NODE],
  // It is sent to each document, so its size counts.
  'browser-page.js': [`${BROWSER}/page/main.ts`, { minify: true }],
  'browser-firefox.js': [`${BROWSER}/firefox-shell/main.ts`],
  'browser-firefox-frame.js': [`${BROWSER}/page/early.ts`, { globalName: 'early' }],
  'browser-webkit.js': [`${BROWSER}/webkit-host/main.ts`, { format: 'esm', external: ['gi://*'] }],
  'browser-webkit-frame.js': [`${BROWSER}/webkit-host/in-frame.ts`],
};
for (const [name, [entry, options]] of Object.entries(BUNDLES)) {
  await build({ entryPoints: [entry], outfile: `dist/guest/${name}`, bundle: true, logLevel: 'warning', ...options });
}
cpSync('assets/guest', 'dist/guest', { recursive: true });
const koffi = dirname(require.resolve('koffi'));
// A native rig's agent runs on the host itself.
for (const target of new Set(['linux_x64', 'linux_arm64', `${process.platform}_${process.arch}`])) {
  cpSync(join(koffi, `build/koffi/${target}/koffi.node`), `dist/guest/koffi-${target.replace('_', '-')}.node`);
}

await buildConsole();
execFileSync(process.execPath, [require.resolve('typescript/bin/tsc'), '--noCheck'], { stdio: 'inherit' });
await buildWorker();
// `scripts/prepare` builds again when a source file is newer than this.
writeFileSync('dist/.rigyard-built', '');
