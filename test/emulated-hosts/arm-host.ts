import { copyFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { HARDWARE } from './hardware.js';
import { Host, RIGYARD_HOME } from './host.js';
import { run } from './programs.js';
import { shrinkImage } from './small-image.js';
import { stopServer } from './stop-server.js';
import { imagesFor, installPackage } from './supplies.js';

/** What the checks run in a rig. */
const PACKAGES = ['curl', 'netbase', 'nodejs', 'gcc', 'libc6-dev'];

/** This machine, as the user `nobody`, with a Node that says it is on Arm. So its rigs are emulated Arm guests. */
class ArmHost extends Host {
  readonly user = 'nobody';
  readonly processor = 'aarch64';
  /** The jail's seccomp filter would be one for Arm, and /dev/kvm runs no Arm guest here. */
  override readonly settings = 'rigs.jailer = "none"\nqemu.accelerator = "tcg"\n';

  constructor(private readonly folder: string) {
    super();
  }

  command(argv: string[], user = this.user) {
    const { folder } = this;
    const variables = [
      `HOME=${folder}`,
      `PATH=${folder}/bin:/usr/bin:/bin`,
      `NODE_OPTIONS=-r ${folder}/package/as-arm.cjs`,
    ];
    return [
      'setpriv',
      `--reuid=${user}`,
      '--regid=nogroup',
      '--clear-groups',
      'env',
      '-i',
      '-C',
      folder,
      ...variables,
      ...argv,
    ];
  }

  async tunnel(_direction: string, port: number) {
    return port;
  }
}

/** The Arm package builds the images, with an Arm Debian's programs. Then this machine's package runs them. */
export async function standInArmHost() {
  const folder = mkdtempSync('/var/tmp/rigyard-arm-');
  const end = () => {
    stopServer(join(folder, RIGYARD_HOME, 'server.json'));
    rmSync(folder, { recursive: true, force: true });
  };
  process.once('exit', end);
  const installed = join(folder, 'package');
  const cache = join(folder, '.cache/rigyard');
  for (const each of [cache, join(folder, 'bin')]) mkdirSync(each, { recursive: true });

  await installPackage(HARDWARE.arm, installed);
  shrinkImage(installed, PACKAGES);
  await run(['cp', '-a', ...(await imagesFor(HARDWARE.arm, installed)), cache]);
  rmSync(installed, { recursive: true });

  await installPackage(HARDWARE.pc, installed);
  shrinkImage(installed, PACKAGES);
  copyFileSync(join(import.meta.dirname, 'as-arm.cjs'), join(installed, 'as-arm.cjs'));
  copyFileSync(process.execPath, join(folder, 'bin/node'));
  symlinkSync(join(installed, 'dist/cli/main.js'), join(folder, 'bin/rigyard'));
  await run(['chown', '-R', 'nobody:', folder]);
  return Object.assign(new ArmHost(folder), { [Symbol.dispose]: end });
}
