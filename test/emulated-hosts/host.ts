import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, run } from './programs.js';

/** In the user's own folder, where each command starts. */
export const RIGYARD_HOME = '.local/share/rigyard';

const LIST_MACHINES = readFileSync(join(import.meta.dirname, 'shell/list-machines.sh'), 'utf8');

/** A running host. Commands run as its ordinary user, unless they name another. */
export abstract class Host {
  abstract readonly user: string;
  /** What `uname -m` says in its rigs. */
  abstract readonly processor: string;
  /** What it needs in every `settings.toml`, as dotted keys. */
  readonly settings: string = '';

  /** The command of this machine's that runs one there. */
  abstract command(argv: string[], user?: string): string[];

  /** Makes a port of the host's loopback reachable here (`-L`), or the reverse (`-R`). Gives the port to connect to. */
  abstract tunnel(direction: '-L' | '-R', port: number): Promise<number>;

  attempt(argv: string[], { user = this.user, input = '' } = {}) {
    return attempt(this.command(argv, user), { input });
  }

  run(argv: string[], { user = this.user, input = '' } = {}) {
    return run(this.command(argv, user), { input });
  }

  asRoot(argv: string[], input = '') {
    return this.run(argv, { user: 'root', input });
  }

  async configure(settings: string) {
    const input = this.settings + settings;
    await this.run(['mkdir', '-p', RIGYARD_HOME]);
    await this.run(['tee', `${RIGYARD_HOME}/settings.toml`], { input });
  }

  /** The QEMUs that run the user's rigs. `label` is AppArmor's. */
  async machines() {
    const listing = await this.asRoot(['sh', '-s', this.user], LIST_MACHINES);
    return listing
      .split('\n')
      .filter(Boolean)
      .map((line) => {
        const [pid, label, processors] = line.split('\t');
        return { pid, label, kvmProcessors: Number(processors) };
      });
  }
}
