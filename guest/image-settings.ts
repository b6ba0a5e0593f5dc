import { existsSync, readFileSync, rmSync } from 'node:fs';
import { parseEnv } from 'node:util';

export const SOURCES = '/etc/apt/sources.list';
/** Where `complete-image.sh` finds Debian's archive on another system. */
const DEBIAN_SOURCES = '/var/lib/rigyard/debian.list';

const originals = new Map<string, string>();

function original(path: string): string {
  if (!originals.has(path)) originals.set(path, existsSync(path) ? readFileSync(path, 'utf8') : '');
  return originals.get(path) ?? '';
}

/** The host's mirror of Debian serves any release of it, and no other system. */
function aptSources(text: string): [string, string] {
  const { ID, VERSION_CODENAME: release }: NodeJS.Dict<string> = { ...parseEnv(original('/etc/os-release')) };
  if (ID !== 'debian' || !release) return [DEBIAN_SOURCES, text];
  // apt refuses two entries for one archive if only one names its keys.
  rmSync(`${SOURCES}.d/debian.sources`, { force: true });
  return [SOURCES, text.replaceAll(/^(deb \S+ )[a-z]+/gm, `$1${release}`)];
}

/** What to write for one of the host's settings files, and where. An image's own settings come first. */
export function fitToImage(path: string, text: string): [path: string, text: string] {
  if (path === SOURCES) return aptSources(text);
  // For git, what comes later wins.
  return [path, path === '/etc/gitconfig' ? text + original(path) : original(path) || text];
}
