// Bundles the compiled worker with its libraries into dist/worker/. Node then loads it in a third of the time.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { build } from 'esbuild';

const OUT = 'dist/worker';
/** These have native code or files of their own, or are loaded only on some hosts. */
const UNBUNDLED = [
  '@kurrent/kurrentdb-client',
  '@unraid/libvirt',
  'better-sqlite3',
  'esbuild',
  'libarchive-wasm',
  'minio',
  'open',
  'openpgp',
  'pg',
  'pino',
  'sharp',
  'ssh2',
];
/** Beside the bundle, these lead a plugin's `rigyard` to the bundle, so that the process has one copy of each class. */
const LOADER = ['dist/plugin-host/loading/register.js', 'dist/plugin-host/loading/loader-hooks.js'];

/** Every other module finds its files from where it was compiled to. */
const keepPlaces = {
  name: 'keep-places',
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.js$/ }, ({ path }) => {
      const file = relative('.', path);
      if (!file.startsWith('dist/') || LOADER.includes(file)) return undefined;
      const place = `new URL(${JSON.stringify(relative(OUT, file))}, import.meta.url).href`;
      return { contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', place) };
    }),
};

function licencesOf(inputs) {
  const packages = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  return [...packages].flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => /^licen[cs]e/i.test(name))
      .map((name) => `${folder.replace(/^.*node_modules\//, '')}\n\n${readFileSync(join(folder, name), 'utf8')}`),
  );
}

export async function buildWorker() {
  const { name, type, exports } = JSON.parse(readFileSync('package.json', 'utf8'));
  const entries = Object.entries(exports).map(([subpath, { default: file }]) => ({ subpath, file: join(file) }));
  const { metafile } = await build({
    entryPoints: [...new Set(['dist/main/serve/worker.js', ...LOADER, ...entries.map(({ file }) => file)])],
    entryNames: '[name]',
    outdir: OUT,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: UNBUNDLED,
    // For the libraries that are CommonJS.
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
    plugins: [keepPlaces],
    metafile: true,
    logLevel: 'warning',
  });
  const bundled = Object.fromEntries(entries.map(({ subpath, file }) => [subpath, `./${basename(file)}`]));
  writeFileSync(join(OUT, 'package.json'), JSON.stringify({ name, type, exports: bundled }));
  writeFileSync(join(OUT, 'LICENSES.txt'), licencesOf(Object.keys(metafile.inputs)).join('\n\n'));
}
