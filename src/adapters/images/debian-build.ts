import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Availability, ReportStage } from '../../actors/host/machine.js';
import { runProgram } from '../../plugin/programs.js';
import { requireAvailable, RigyardError } from '../../protocol/errors.js';
import { findProgram, programPath } from '../host/find-program.js';
import { packageFile } from '../host/package-files.js';
import { aptProxies, aptSources, SUITE } from './debian-mirror.js';

export type ImageKind = 'kit' | 'root';

const PROGRAMS = ['mmdebstrap', 'fakeroot', 'mke2fs', 'dpkg-query'];
const IMPORT =
  'run `rigyard image export FILE` on a Debian or Ubuntu host with the same kind of processor, then `rigyard image import FILE` here';
const KEPT_LINES = 12;

/** What mmdebstrap says as it goes, and the stage that it means. */
const STAGES: [RegExp, string][] = [
  [/^I: running apt-get update/, 'reading package lists'],
  [/^I: downloading packages/, 'downloading packages'],
  [/^I: installing essential packages/, 'installing the base system'],
  [/^I: installing remaining packages/, 'installing packages'],
  [/^I: creating tarball/, 'packing'],
  [/^I: writing the disk/, 'writing the disk'],
];

export function canBuildImages(): Availability {
  const missing = PROGRAMS.filter((name) => !findProgram(name));
  if (missing.length === 0) return { available: true, detail: 'built on first use' };
  const fix = findProgram('apt-get') ? `Run \`rigyard setup\`. Or ${IMPORT}.` : `To get one, ${IMPORT}.`;
  return { available: false, detail: `This host cannot build an image: it has no ${missing.join(', ')}.`, fix };
}

/** Root in a container may not make namespaces, and needs none. */
async function bootstrapMode(): Promise<string> {
  if (process.getuid?.() !== 0) return 'unshare';
  return runProgram('unshare', ['--mount', 'true']).then(
    () => 'unshare',
    () => 'root',
  );
}

/** Builds an image of Debian packages into a folder. */
export async function buildDebian(
  { kind, name, packages, mirror }: { kind: ImageKind; name: string; packages: readonly string[]; mirror?: string },
  out: string,
  report: ReportStage,
): Promise<void> {
  const ability = canBuildImages();
  requireAvailable(ability);
  const building = `building the ${name} image`;
  report(building);

  const variant =
    kind === 'kit'
      ? ['--variant=extract']
      : [
          '--variant=apt',
          '--dpkgopt=path-exclude=/usr/share/doc/*',
          '--dpkgopt=path-exclude=/usr/share/man/*/*',
          '--dpkgopt=path-exclude=/usr/share/locale/*/*',
        ];
  const options = [`--mode=${await bootstrapMode()}`, '--format=tar', ...variant, `--include=${packages.join(',')}`];
  const args = [packageFile('assets/image/build.sh'), kind, out, ...options, SUITE, '-', ...(await aptSources(mirror))];
  // The build runs as another user, who may not enter the cache; and /tmp is often memory.
  const env = { ...(await aptProxies()), ...process.env, PATH: programPath(), TMPDIR: '/var/tmp', LC_ALL: 'C' };
  const child = spawn('bash', args, { cwd: '/', env, detached: true, stdio: ['pipe', 'ignore', 'pipe'] });

  let said: string[] = [];
  createInterface({ input: child.stderr }).on('line', (line) => {
    const stage = STAGES.find(([pattern]) => pattern.test(line))?.[1];
    if (stage) report(`${building}: ${stage}`);
    if (!line.startsWith('I: ')) said = [...said.slice(1 - KEPT_LINES), line.slice(0, 300)];
  });
  child.once('exit', () => child.stdin.destroy());
  const [status] = await once(child, 'close');
  if (status === 0) return;
  const advice = `Check the names in "packages" and the mirror, and run \`rigyard doctor\`. If this host cannot build, ${IMPORT}.`;
  throw new RigyardError('unavailable', `The ${name} image could not be built. ${advice}\n${said.join('\n')}`);
}
