import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { runProgram } from '../../src/plugin/programs.js';
import { CHECKOUT, makeFolder } from './folders.js';
import { eventually } from './home.js';

/** A real libvirt daemon, with folders and a socket of its own. Only root can start one of the kind `system`. */
export class PrivateDaemon {
  folder: string;
  /** A command that execs it, such as in another mount namespace. */
  prefix: string[] = [];
  private kind: string;
  private child;

  constructor(kind: 'session' | 'system') {
    this.kind = kind;
  }

  get socket() {
    return join(this.folder, 'run/libvirt/libvirt-sock');
  }

  get uri() {
    return `qemu:///${this.kind}?socket=${this.socket}`;
  }

  get settings() {
    return `[libvirt]\nuri = "${this.uri}"\n`;
  }

  async start() {
    this.folder ??= makeFolder();
    const script = join(CHECKOUT, 'test/fixtures/libvirtd.sh');
    const [program, ...args] = [...this.prefix, 'sh', script, this.kind, this.folder];
    const child = (this.child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] }));
    let log = '';
    child.stderr.on('data', (bytes) => (log += bytes));
    await eventually(() => {
      if (child.exitCode !== null) throw new Error(`libvirtd ended: ${log}`);
      return existsSync(this.socket);
    });
  }

  /** Its domains run on. */
  async stop() {
    if (this.child?.kill()) await once(this.child, 'exit');
  }

  /** Gives the value of an expression, in which `daemon` is a connection of the bindings. */
  async ask(expression: string) {
    const program = `
      const daemon = new (await import('@unraid/libvirt')).Hypervisor({ uri: process.argv[1] });
      await daemon.connectOpen();
      const domains = await daemon.connectListAllDomains();
      console.log(JSON.stringify((await (${expression})) ?? null));`;
    return JSON.parse(
      await runProgram(process.execPath, ['--input-type=module', '-e', program, this.uri], { cwd: CHECKOUT }),
    );
  }

  /** By name, each with libvirt's number for its state. */
  async domains() {
    const states = 'Promise.all(domains.map(async (each) => [await each.getName(), (await each.getInfo()).state]))';
    return Object.fromEntries(await this.ask(states));
  }

  async remove() {
    await this.ask('Promise.all(domains.map((each) => each.destroy()))').finally(() => this.stop());
    await removeTree(this.folder);
  }
}

/** A running daemon for all the tests of a suite. */
export function sharedDaemon(kind: 'session' | 'system') {
  const daemon = new PrivateDaemon(kind);
  beforeAll(() => daemon.start());
  afterAll(() => daemon.remove());
  return daemon;
}
