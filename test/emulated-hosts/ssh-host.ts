import { join } from 'node:path';
import { freePort } from './free-port.js';
import { Host } from './host.js';
import { run } from './programs.js';

export const USER = 'rigyard';

const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

/** An emulated PC. Its folder has the `ssh_config`. */
export class SshHost extends Host {
  readonly user = USER;
  readonly processor = 'x86_64';

  constructor(private readonly folder: string) {
    super();
  }

  command(argv: string[], user = USER) {
    return [...this.ssh(), `${user}@host`, argv.map(quote).join(' ')];
  }

  async tunnel(direction: '-L' | '-R', to: number) {
    const port = await freePort();
    // The tunnel belongs to the shared connection, which a first command opens.
    await this.run(['true']);
    await run([...this.ssh(), '-O', 'forward', direction, `127.0.0.1:${port}:127.0.0.1:${to}`, `${USER}@host`]);
    return port;
  }

  private ssh() {
    return ['ssh', '-F', join(this.folder, 'ssh_config')];
  }
}
