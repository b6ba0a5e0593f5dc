import { Rigyard } from '../../src/client/index.js';
import { eventually, Home } from './home.js';
import { Lan } from './lan.js';
import { Postgres } from './postgres.js';

export const SECRET_KEY = { RIGYARD_SECRET_KEY: 'ab'.repeat(32) };
export const NAMES = ['a', 'b', 'c'];
/** The database's place in the LAN. The servers come before it. */
export const DATABASE = NAMES.length;
const PORT = 7000;

export const settingsOf = (name, url, lease = '1m') =>
  `\n[server]\nname = "${name}"\n[store]\nurl = "${url}"\nlease = "${lease}"\n`;

/** Three servers on one database: on loopback, or with the database in four network namespaces. */
export class Cluster {
  readonly postgres = new Postgres();
  readonly homes = NAMES.map(() => new Home());
  lan: Lan | undefined;
  url: string;
  private doors: number[] = [];

  async create({ settings, variables = {}, lease, apart = false }) {
    const lan = (this.lan = apart ? await new Lan().create(DATABASE + 1) : undefined);
    await this.postgres.create(lan && { host: lan.address(DATABASE), port: 5432, prefix: lan.prefix(DATABASE) });
    this.url = await this.postgres.database();
    for (const [node, home] of this.homes.entries()) {
      const own = settingsOf(NAMES[node], this.url, lease);
      const reached = lan ? own.replace('[server]', `[server]\npeer_address = "${lan.address(node)}"`) : own;
      Object.assign(home, { variables: { ...SECRET_KEY, ...variables }, prefix: lan?.prefix(node) ?? [] }).create(
        settings(node) + reached,
      );
      if (lan) this.doors[node] = await lan.door(node, PORT);
    }
    await Promise.all(this.homes.map((_, node) => this.start(node)));
    return this;
  }

  async start(node: number) {
    const home = await this.homes[node].start(this.lan && ['--host', '0.0.0.0', '--port', String(PORT)]);
    if (!this.lan) return;
    home.url = `http://127.0.0.1:${this.doors[node]}`;
    home.yard = new Rigyard(home);
  }

  /** Both ways. */
  async sever(node: number, ...others: number[]) {
    await Promise.all(others.flatMap((other) => [this.lan.cut(node, other), this.lan.cut(other, node)]));
  }

  async rejoin(node: number, ...others: number[]) {
    await Promise.all(others.flatMap((other) => [this.lan.mend(node, other), this.lan.mend(other, node)]));
  }

  sql = (text: string, ...values: unknown[]) => this.postgres.query(this.url, text, ...values);

  /** Until every server is ready, and has every other as up. */
  settled() {
    const isContent = async (home) =>
      (await home.http('GET', '/readyz')).status === 200 &&
      (await home.yard.hosts()).every(({ state }) => state === 'up');
    return eventually(async () =>
      (await Promise.all(this.homes.map((home) => isContent(home).catch(() => false)))).every(Boolean),
    );
  }

  async remove() {
    const removed = await Promise.allSettled(this.homes.map((home) => home.remove()));
    await this.postgres.remove();
    await this.lan?.remove();
    for (const each of removed) if (each.status === 'rejected') throw each.reason;
    for (const { log } of this.homes) if (/\(node:\d+\)/.test(log)) throw new Error(`Node warned:\n${log}`);
  }
}
