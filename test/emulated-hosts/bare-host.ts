import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { aptProxies } from '../../src/adapters/images/debian-mirror.js';
import { HARDWARE } from './hardware.js';
import { Host, RIGYARD_HOME } from './host.js';
import { run } from './programs.js';
import { shrinkImage } from './small-image.js';
import { USER } from './ssh-host.js';
import { stopServer } from './stop-server.js';
import { installPackage, systemOf } from './supplies.js';

/** As `shell/prepare-root.sh` makes the user. */
const UID = 1000;
const HOME = `/home/${USER}`;
const OF_THIS_NETWORK = ['/etc/hosts', '/etc/resolv.conf', '/etc/ssl/certs'];

/**
 * The PC's files without apt, as the root of a mount namespace. Booting them would put the builder under two emulators,
 * where a build takes many hours. It has no /dev/kvm, and no program in it can gain a privilege.
 */
class BareHost extends Host {
  readonly user = USER;
  readonly processor = 'x86_64';

  constructor(
    private readonly tree: string,
    private readonly proxies: string[],
  ) {
    super();
  }

  command(argv: string[], user = USER) {
    const id = user === USER ? UID : 0;
    return [
      ['bwrap', '--bind', this.tree, '/', '--dev', '/dev', '--chmod', '1777', '/dev/shm', '--chdir', HOME],
      // A jailer may mount its own /proc only if all of this one shows.
      ['--bind', '/proc', '/proc', '--ro-bind', '/sys', '/sys'],
      OF_THIS_NETWORK.flatMap((path) => ['--ro-bind', path, path]),
      ['setpriv', `--reuid=${id}`, `--regid=${id}`, '--clear-groups', '--inh-caps=-all'],
      ['env', '-i', `HOME=${HOME}`, 'PATH=/usr/local/bin:/usr/bin:/usr/sbin', ...this.proxies, ...argv],
    ].flat();
  }

  async tunnel(_direction: string, port: number) {
    return port;
  }
}

export async function bareHost() {
  const system = await systemOf(HARDWARE.pc);
  const folder = mkdtempSync('/var/tmp/rigyard-bare-');
  const tree = join(folder, 'tree');
  const end = () => {
    stopServer(join(tree, HOME, RIGYARD_HOME, 'server.json'));
    rmSync(folder, { recursive: true, force: true });
  };
  process.once('exit', end);
  await run(['bash', join(import.meta.dirname, 'shell/without-apt.sh'), join(system, 'tree'), tree]);
  await installPackage(HARDWARE.pc, join(tree, 'home/package'));
  shrinkImage(join(tree, 'home/package'), ['jq']);
  mkdirSync(join(tree, HOME));
  await run(['chown', `${UID}:${UID}`, join(tree, HOME)]);
  const proxies = Object.entries({ ...(await aptProxies()), ...process.env })
    .filter(([name]) => /^(https?|no)_proxy$/i.test(name))
    .map((pair) => pair.join('='));
  return Object.assign(new BareHost(tree, proxies), { [Symbol.dispose]: end });
}
