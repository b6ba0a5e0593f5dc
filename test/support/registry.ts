import { existsSync, readFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { create } from 'tar';

const MODULES = join(import.meta.dirname, '../../node_modules');

/** What `npm create vite` makes of its plain template, without the pictures. */
export const VITE_PROJECT = {
  'package.json': JSON.stringify({
    name: 'app',
    private: true,
    type: 'module',
    scripts: { dev: 'vite' },
    devDependencies: { vite: '*' },
  }),
  '.gitignore': 'node_modules\ndist\n',
  'index.html':
    '<!doctype html><title>App</title><div id="app"></div><script type="module" src="/src/main.js"></script>\n',
  'src/main.js': "document.querySelector('#app').textContent = 'first words';\n",
};

/** An npm registry that serves the packages installed in this checkout. */
export function standInRegistry(): RequestListener {
  const tarballs = new Map<string, Promise<Buffer>>();
  return (request, response) => {
    const [name = '', file] = decodeURIComponent(request.url ?? '')
      .slice(1)
      .split('/-/');
    const cwd = join(MODULES, name);
    if (!/^(@[\w-]+\/)?\w[\w.-]*$/.test(name) || !existsSync(join(cwd, 'package.json')))
      return void response.writeHead(404).end('{}');
    if (file) {
      const tarball = tarballs.get(name) ?? buffer(create({ cwd, gzip: { level: 1 }, prefix: 'package' }, ['.']));
      tarballs.set(name, tarball);
      return void tarball.then((bytes) => response.end(bytes));
    }
    const manifest = JSON.parse(readFileSync(join(cwd, 'package.json'), 'utf8'));
    const versions = {
      [manifest.version]: { ...manifest, dist: { tarball: `http://${request.headers.host}/${name}/-/package.tgz` } },
    };
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ name, 'dist-tags': { latest: manifest.version }, versions }));
  };
}
