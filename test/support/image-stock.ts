import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { BuildCache, digest } from '../../src/adapters/images/build-cache.js';
import { aptSources, SUITE } from '../../src/adapters/images/debian-mirror.js';
import { findPlaces } from '../../src/home/places.js';
import { runProgram } from '../../src/plugin/programs.js';
import { layer, link, program } from './image-registry.js';

// What tests make their own images of. Each is built once, into the usual cache.

const cache = new BuildCache(findPlaces().cache);

export async function cached(prefix: string) {
  const names = (await cache.names()).filter((name) => name.startsWith(prefix));
  return join(cache.root, names.at(-1));
}

export const kitFile = async (name) => join(await cached('tree-kit-'), 'files', name);
export const busybox = async () => readFileSync(await kitFile('bin/busybox'));

/** The layer of a small image for containers. */
export async function busyboxImage() {
  const applets = ['sh', 'cat', 'wget', 'httpd', 'nslookup', 'ping'].map((name) => [`bin/${name}`, link('busybox')]);
  return layer([['bin/busybox', program(await busybox())], ['www/index.html', 'from a container\n'], ...applets]);
}

/** A Debian root file system, as a tar. */
export async function debianTar(...options: string[]) {
  const build = async (draft) => {
    const args = ['--variant=apt', '--format=tar', ...options, SUITE, '-', ...(await aptSources(undefined))];
    const env = { ...process.env, TMPDIR: '/var/tmp' };
    await runProgram('sh', ['-c', 'mmdebstrap "$@" >"$0"', join(draft, 'tar'), ...args], { cwd: '/', env });
  };
  return join(await cache.ensure(`test-debian-${digest(options)}`, () => {}, build), 'tar');
}

/** Fills a cache of a test's own with what it would take long to build, so that the test may remove what it likes. */
export async function lendKit(folder: string) {
  mkdirSync(folder, { recursive: true });
  for (const name of await cache.names())
    if (/^(image-kit|tree-kit|trial)-/.test(name)) symlinkSync(join(cache.root, name), join(folder, basename(name)));
  return folder;
}
