// Bundles the console, and the player of exported pages, into dist/console/.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';
import { build } from 'esbuild';

const FOR_THE_WEB = {
  bundle: true,
  minify: true,
  target: ['chrome120', 'firefox128', 'safari18'],
  logLevel: 'warning',
  plugins: [
    {
      name: 'web-transport',
      setup: (bundler) =>
        bundler.onResolve({ filter: /\/node-(transport|host)\.js$/ }, ({ path }) => ({
          path: resolve(`src/client/web-${/(\w+)\.js$/.exec(path)[1]}.ts`),
        })),
    },
    {
      // A sixth of the bundle would be its messages in other languages.
      name: 'zod-in-english',
      setup: (bundler) =>
        bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
          contents: "export { default as en } from './en.js';",
        })),
    },
  ],
};

export async function buildConsole() {
  const [{ metafile }] = await Promise.all([
    build({
      ...FOR_THE_WEB,
      entryPoints: ['web/main.tsx'],
      format: 'esm',
      outdir: 'dist/console/assets',
      publicPath: '/console/assets',
      entryNames: 'console-[hash]',
      loader: { '.svg': 'file', '.woff2': 'file' },
      metafile: true,
    }),
    build({ ...FOR_THE_WEB, entryPoints: ['web/offline.tsx'], outfile: 'dist/console/player.js' }),
  ]);
  let page = readFileSync('web/index.html', 'utf8');
  for (const path of Object.keys(metafile.outputs))
    page = page.replace(`{${extname(path).slice(1)}}`, `/console/assets/${basename(path)}`);
  writeFileSync('dist/console/index.html', page);
}
