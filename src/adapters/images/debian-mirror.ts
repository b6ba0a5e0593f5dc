import { readFile } from 'node:fs/promises';
import { parseEnv } from 'node:util';
import { runProgram } from '../../plugin/programs.js';
import { requireAvailable } from '../../protocol/errors.js';
import { findProgram } from '../host/find-program.js';

export const SUITE = 'trixie';
export const NO_MIRROR = 'This host names no mirror of Debian to build an image from.';

interface Mirrors {
  main?: string;
  security?: string;
}

/** Without these, apt reads its lists of packages first, which takes half a second where it keeps no cache. */
const NO_PACKAGES = [
  'Dir::State::lists=/dev/null',
  'Dir::State::status=/dev/null',
  'Dir::Cache::pkgcache=',
  'Dir::Cache::srcpkgcache=',
];

/** Where the host's own apt gets Debian and its security updates. Empty on a host that is not Debian. */
async function hostMirrors(): Promise<Mirrors> {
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

/** Empty if the host has no such program. */
async function scriptOf(name: string): Promise<string> {
  const program = findProgram(name);
  return program ? readFile(program, 'utf8') : '';
}

/** Where the host's mmdebstrap would get them. Left to choose by itself, it would also choose the host's keyring. */
async function mmdebstrapMirrors(): Promise<Mirrors> {
  const script = await scriptOf('mmdebstrap');
  const valueOf = (name: string): string | undefined =>
    new RegExp(`^ *my \\$${name} += '(http[^']+)';`, 'm').exec(script)?.[1];
  return { main: valueOf('mirror'), security: valueOf('secmirror') };
}

/** Where the host's debootstrap would get Debian. That mirror keeps the security updates beside the main archive. */
async function debootstrapMirrors(): Promise<Mirrors> {
  const main = /^DEF_MIRROR="(http[^"]+\/debian)"/m.exec(await scriptOf('debootstrap'))?.[1];
  return { main, security: main && `${main}-security` };
}

function linesOf({ main, security }: Mirrors): string[] {
  if (!main) return [];
  return [`deb ${main} ${SUITE} main`, ...(security ? [`deb ${security} ${SUITE}-security main`] : [])];
}

/** Lines of a `sources.list`, from the setting or the host's apt. Empty if neither names a mirror of Debian. */
export async function aptSources(mirror: string | undefined): Promise<string[]> {
  return linesOf(mirror ? { main: mirror } : await hostMirrors());
}

/** The lines to build from. */
export async function findSources(
  mirror: string | undefined,
): Promise<{ available: true; lines: string[] } | { available: false; detail: string; fix: string }> {
  const named = await aptSources(mirror);
  if (named.length > 0) return { available: true, lines: named };
  for (const read of [mmdebstrapMirrors, debootstrapMirrors]) {
    const lines = linesOf(await read());
    if (lines.length > 0) return { available: true, lines };
  }
  return {
    available: false,
    detail: NO_MIRROR,
    fix: 'Run `rigyard setup --mirror URL` on it, with the address of one, which usually ends in /debian.',
  };
}

export async function requireSources(mirror: string | undefined): Promise<string[]> {
  const found = await findSources(mirror);
  requireAvailable(found);
  return found.lines;
}

/** The proxies of the host's apt, as variables: mmdebstrap does not read apt's settings. */
export async function aptProxies(): Promise<Record<string, string>> {
  if (!findProgram('apt-config')) return {};
  const dump = await runProgram('apt-config', ['dump', '--format', '%f %v%n']);
  const found = [...dump.matchAll(/^Acquire::(https?)::Proxy (https?:\S+)$/gim)];
  return Object.fromEntries(found.map(([, scheme = '', url = '']) => [`${scheme.toLowerCase()}_proxy`, url]));
}
