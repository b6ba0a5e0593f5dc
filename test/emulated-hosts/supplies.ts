import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { BuildCache, digest } from '../../src/adapters/images/build-cache.js';
import { aptProxies, aptSources, SUITE } from '../../src/adapters/images/debian-mirror.js';
import type { Hardware } from './hardware.js';
import { run } from './programs.js';

export const CHECKOUT = join(import.meta.dirname, '../..');
/** Debian's, which the hosts run. An addon fits one major version. */
const NODE_MAJOR = '20';

const root = process.env.RIGYARD_TEST_HOSTS_CACHE ?? join(homedir(), '.cache/rigyard-test-hosts');
const cache = new BuildCache(join(root, 'hosts'));
const own = (path: string) => join(import.meta.dirname, path);
const script = (name: string) => ['bash', own(`shell/${name}.sh`)];

function cached(name: string, key: unknown[], build: (draft: string) => Promise<unknown>) {
  const announce = async (draft: string) => {
    console.error(`building ${name}, once`);
    await build(draft);
  };
  return cache.ensure(`${name}-${digest(...key)}`, () => {}, announce);
}

/** The start of a command in which the host's programs can run on this machine. */
async function launcherFor({ arch }: Hardware) {
  if (arch === 'x64') return ['unshare', '--mount'];
  // It is only unpacked, since installing it would register its handlers for the whole machine.
  const tree = await cached('qemu-user', [SUITE], async (draft) =>
    run(['mmdebstrap', '--variant=extract', '--include=qemu-user', SUITE, draft, ...(await aptSources(undefined))], {
      env: await aptProxies(),
    }),
  );
  return [...script('with-arm-programs'), tree];
}

/** The folder of a host's `tree` of files, and of a PC's `disk`, `kernel` and `key`. */
export function systemOf(hardware: Hardware) {
  const { debianArch, packages } = hardware;
  const added = readdirSync(own('root'), { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  const files = [
    own('shell/build-disk.sh'),
    own('shell/prepare-root.sh'),
    ...added.map(({ parentPath, name }) => join(parentPath, name)).sort(),
  ];
  return cached(`debian-${debianArch}`, [packages, ...files.map((path) => readFileSync(path))], async (draft) => {
    const recipe = [debianArch, packages.join(','), SUITE, ...(await aptSources(undefined))];
    await run([...(await launcherFor(hardware)), ...script('build-disk'), draft, ...recipe], {
      env: await aptProxies(),
    });
  });
}

/** Lays out the built package, as an install for that kind of host would. */
export async function installPackage({ arch }: Hardware, folder: string) {
  if (process.versions.node.split('.')[0] !== NODE_MAJOR)
    throw new Error(`The hosts run Node.js ${NODE_MAJOR}, and their SQLite is compiled here. Use that version.`);
  const modules = await cached(`modules-${arch}`, [readFileSync(join(CHECKOUT, 'package-lock.json'))], (draft) =>
    run([...script('build-modules'), draft, CHECKOUT, arch]),
  );
  const { files } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
  mkdirSync(folder, { recursive: true });
  await run(['env', '-C', CHECKOUT, 'cp', '-r', '--parents', 'package.json', ...files, folder]);
  await run(['cp', '-a', join(modules, 'node_modules'), folder]);
  await run(['chmod', '+x', join(folder, 'dist/cli/main.js')]);
}

/**
 * The folders of the kit and the terminal's image, which the package builds outside the emulated host, where that is
 * many times faster. For Arm, the Arm package builds them, with the Arm host's own programs.
 */
export async function imagesFor(hardware: Hardware, installed: string) {
  const images = join(root, `images-${hardware.arch}`);
  mkdirSync(images, { recursive: true });
  const env = { ...(await aptProxies()), RIGYARD_HOME: '/nonexistent', RIGYARD_CACHE: images };
  const input = readFileSync(own('build-images.mjs'), 'utf8');
  const node = ['node', '--input-type=module', '-'];
  const argv =
    hardware.arch === 'x64'
      ? [...node, installed]
      : [
          ...(await launcherFor(hardware)),
          ...script('in-tree'),
          join(await systemOf(hardware), 'tree'),
          installed,
          images,
          ...node,
          '/home/package',
        ];
  return (await run(argv, { input, env })).split('\n').map((name) => join(images, name));
}
