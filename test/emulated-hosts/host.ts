import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, run } from './programs.js';

export const USER = 'rigyard';
export const RIGYARD_HOME = `/home/${USER}/.local/share/rigyard`;

const LIST_MACHINES = readFileSync(join(import.meta.dirname, 'shell/list-machines.sh'), 'utf8');

const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

/** A running host, reached with SSH. Its folder has the `ssh_config`. */
export class Host {
  constructor(readonly folder: string) {}

  /** The command that logs in. */
  login(user = USER, ...options: string[]) {
    return ['ssh', '-F', join(this.folder, 'ssh_config'), ...options, `${user}@host`];
  }

  attempt(argv: string[], { user = USER, input = '' } = {}) {
    return attempt([...this.login(user), argv.map(quote).join(' ')], { input });
  }

  run(argv: string[], { user = USER, input = '' } = {}) {
    return run([...this.login(user), argv.map(quote).join(' ')], { input });
  }

  asRoot(argv: string[], input = '') {
    return this.run(argv, { user: 'root', input });
  }

  async configure(settings: string) {
    await this.run(['install', '-D', '-m', '600', '/dev/stdin', `${RIGYARD_HOME}/settings.toml`], { input: settings });
  }

  /** `-L` leads a port of this machine's loopback to the host's, and `-R` the other way. It lasts as long as the host. */
  async tunnel(direction: '-L' | '-R', port: number, to: number) {
    await this.run(['true']);
    await run(this.login(USER, '-O', 'forward', direction, `127.0.0.1:${port}:127.0.0.1:${to}`));
  }

  /** The QEMUs that run rigs. `label` is AppArmor's. */
  async machines() {
    const listing = await this.asRoot(['sh', '-s'], LIST_MACHINES);
    return listing
      .split('\n')
      .filter(Boolean)
      .map((line) => {
        const [pid, user, label, processors, command] = line.split('\t');
        return { pid, user, label, kvmProcessors: Number(processors), command };
      });
  }
}
