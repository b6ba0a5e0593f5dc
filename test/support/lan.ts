import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CHECKOUT } from './folders.js';

const IS_ROOT = process.getuid() === 0;
const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin` };

/** Network namespaces of the test's own, each joined to each by a link that can be cut. None reaches anything else. */
export class Lan {
  private readonly holders = [];

  async create(count: number) {
    for (let node = 0; node < count; node++) {
      // An ordinary user makes them all in one user namespace.
      const user = IS_ROOT ? [] : node === 0 ? ['unshare', '--map-root-user'] : this.enter(0);
      const [command, ...args] = [
        ...user,
        'unshare',
        '--net',
        process.execPath,
        join(CHECKOUT, 'test/fixtures/door.mjs'),
      ];
      const holder = spawn(command, args, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
      this.holders.push(holder);
      await Promise.race([
        once(holder, 'message'),
        once(holder, 'exit').then(() => Promise.reject(new Error('No namespace can be made.'))),
      ]);
      await this.ip(node, 'link set lo up', `address add ${this.address(node)}/32 dev lo`);
      for (let other = 0; other < node; other++) {
        await this.ip(node, `link add to${other} type veth peer name to${node} netns ${this.holders[other].pid}`);
        for (const [from, to] of [
          [node, other],
          [other, node],
        ])
          await this.ip(
            from,
            `link set to${to} up`,
            `route add ${this.address(to)} dev to${to} src ${this.address(from)}`,
          );
      }
    }
    return this;
  }

  address = (node: number) => `10.77.0.${node + 1}`;

  /** A command that execs the rest there, as the user who runs the tests. */
  prefix = (node: number) => [
    ...this.enter(node),
    ...(IS_ROOT ? [] : ['unshare', `--map-user=${process.getuid()}`, `--map-group=${process.getgid()}`]),
  ];

  /** Gives a port on the test's own loopback that leads to one there, whatever is cut. */
  async door(node: number, port: number) {
    const server = createServer();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const outside = server.address().port;
    this.holders[node].send({ port }, server);
    await once(this.holders[node], 'message');
    server.close();
    return outside;
  }

  /** Packets from one to the other vanish, and neither is told. */
  cut(from: number, to: number) {
    return this.ip(from, `neighbour replace ${this.address(to)} dev to${to} lladdr 02:00:00:00:00:01 nud permanent`);
  }

  mend(from: number, to: number) {
    return this.ip(from, `neighbour flush dev to${to} nud permanent`);
  }

  async remove() {
    await Promise.all(this.holders.map((holder) => (holder.kill(), once(holder, 'exit'))));
  }

  private enter(node: number) {
    return [
      'nsenter',
      '--target',
      String(this.holders[node].pid),
      '--net',
      ...(IS_ROOT ? [] : ['--user', '--preserve-credentials']),
    ];
  }

  private async ip(node: number, ...commands: string[]) {
    const [command, ...args] = [...this.enter(node), 'ip'];
    for (const each of commands) await promisify(execFile)(command, [...args, ...each.split(' ')], { env });
  }
}
