import { readFile } from 'node:fs/promises';
import { parseEnv } from 'node:util';
import { runProgram } from '../../plugin/programs.js';
import { findProgram } from '../host/find-program.js';

export const SUITE = 'trixie';

/** Without these, apt reads its lists of packages first, which takes half a second where it keeps no cache. */
const NO_PACKAGES = [
  'Dir::State::lists=/dev/null',
  'Dir::State::status=/dev/null',
  'Dir::Cache::pkgcache=',
  'Dir::Cache::srcpkgcache=',
];

/** Where the host's own apt gets Debian and its security updates. Empty on a host that is not Debian. */
async function hostMirrors(): Promise<{ main?: string; security?: string }> {
  const release: NodeJS.Dict<string> = { ...parseEnv(await readFile('/etc/os-release', 'utf8').catch(() => '')) };
  if (release.ID !== 'debian' || !findProgram('apt-get')) return {};
  const table = await runProgram('apt-get', [
    'indextargets',
    '--no-release-info',
    ...NO_PACKAGES.flatMap((option) => ['-o', option]),
    '--format',
    '$(REPO_URI) $(RELEASE) $(COMPONENT)',
  ]);
  const targets = table.split('\n').map((line) => line.split(' '));
  // Other makers publish under the host's release name too, but only Debian's archive has "-updates" beside it.
  const having = (suffix: string): string | undefined =>
    targets.find(
      ([, name, component]) =>
        component === 'main' && [release.VERSION_CODENAME, 'stable'].some((base) => name === base + suffix),
    )?.[0];
  return { main: having('-updates') ?? having(''), security: having('-security') };
}

/** Lines of a `sources.list`. With none, mmdebstrap uses its own default. */
export async function aptSources(mirror: string | undefined): Promise<string[]> {
  const { main, security } = mirror ? { main: mirror, security: undefined } : await hostMirrors();
  if (!main) return [];
  return [`deb ${main} ${SUITE} main`, ...(security ? [`deb ${security} ${SUITE}-security main`] : [])];
}

/** The proxies of the host's apt, as variables: mmdebstrap does not read apt's settings. */
export async function aptProxies(): Promise<Record<string, string>> {
  const dump = await runProgram('apt-config', ['dump', '--format', '%f %v%n']);
  const found = [...dump.matchAll(/^Acquire::(https?)::Proxy (https?:\S+)$/gim)];
  return Object.fromEntries(found.map(([, scheme = '', url = '']) => [`${scheme.toLowerCase()}_proxy`, url]));
}
