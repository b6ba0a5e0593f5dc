import { existsSync, readdirSync, readFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { create } from 'tar';

const CHECKOUT = join(import.meta.dirname, '../..');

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

/** An npm registry that serves the packages installed in a project, such as this checkout. */
export function standInRegistry(project = CHECKOUT): RequestListener {
  const read = (path: string) => JSON.parse(readFileSync(join(project, path), 'utf8'));
  const { packages } = read('package-lock.json');
  const installed = Object.keys(packages).filter((path) => path !== '' && existsSync(join(project, path)));
  // A package that is installed under an alias has its own name in the lock file.
  const nameOf = (path: string) => packages[path].name ?? path.split('node_modules/').at(-1);
  const tarballs = new Map<string, Promise<Buffer>>();
  return (request, response) => {
    const [name = '', file] = decodeURIComponent(request.url ?? '')
      .slice(1)
      .split('/-/');
    const copies = installed.filter((path) => nameOf(path) === name);
    const path = copies[file ? Number.parseInt(file, 10) : 0];
    if (!path) return void response.writeHead(404).end('{}');
    if (file) {
      const packing = { cwd: join(project, path), gzip: { level: 1 }, prefix: 'package' };
      const files = readdirSync(packing.cwd).filter((each) => each !== 'node_modules');
      const tarball = tarballs.get(path) ?? buffer(create(packing, files));
      tarballs.set(path, tarball);
      return void tarball.then((bytes) => response.end(bytes));
    }
    const manifests = copies.map((copy, index) => ({
      ...read(`${copy}/package.json`),
      dist: { tarball: `http://${request.headers.host}/${name}/-/${index}.tgz` },
    }));
    const versions = Object.fromEntries(manifests.map((each) => [each.version, each]));
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ name, 'dist-tags': { latest: manifests[0].version }, versions }));
  };
}
