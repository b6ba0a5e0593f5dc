import type { ReportStage } from '../../actors/host/machine.js';
import { RigyardError } from '../../protocol/errors.js';
import { BuildLog } from './build-log.js';
import type { Builder, ImageKind } from './builder.js';
import { requireSources } from './debian-mirror.js';

/** What mmdebstrap says as it goes, and the stage that it means. */
const STAGES: [RegExp, string][] = [
  [/^I: running apt-get update/, 'reading package lists'],
  [/^I: downloading packages/, 'downloading packages'],
  [/^I: extracting archives/, 'unpacking packages'],
  [/^I: installing essential packages/, 'installing the base system'],
  [/^I: installing remaining packages/, 'installing packages'],
  [/^I: creating tarball/, 'packing'],
  [/^I: writing the disk/, 'writing the disk'],
];

/** Builds an image of Debian packages into a folder. */
export async function buildDebian(
  builder: Builder,
  { kind, name, packages, mirror }: { kind: ImageKind; name: string; packages: readonly string[]; mirror?: string },
  out: string,
  report: ReportStage,
): Promise<void> {
  const building = `building the ${name} image`;
  report(building);
  const say = (stage: string): void => report(`${building}: ${stage}`);

  const variant =
    kind === 'kit'
      ? ['--variant=extract']
      : [
          '--variant=apt',
          '--dpkgopt=path-exclude=/usr/share/doc/*',
          '--dpkgopt=path-exclude=/usr/share/man/*/*',
          '--dpkgopt=path-exclude=/usr/share/locale/*/*',
        ];
  const options = ['--format=tar', ...variant, `--include=${packages.join(',')}`];
  const said = new BuildLog();
  const log = (line: string): void => {
    const stage = STAGES.find(([pattern]) => pattern.test(line))?.[1];
    if (stage) say(stage);
    said.add(line);
  };
  if (await builder.bootstrap({ kind, options, sources: await requireSources(mirror), out, log }, say)) return;
  const advice = 'Check the names in "packages" and the mirror, and run `rigyard doctor`.';
  throw new RigyardError('unavailable', `The ${name} image could not be built. ${advice}\n${said.tail}`);
}
