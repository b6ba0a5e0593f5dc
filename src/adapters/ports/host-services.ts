import { readFile } from 'node:fs/promises';
import { runProgram } from '../../plugin/programs.js';
import { isoTime } from '../../protocol/units.js';
import { Listener } from './listener.js';

/** Where the host's programs expect a service, and send it their passwords or obey it. */
const USUAL_PORTS = new Set(
  Object.values({
    databases: [
      1433, 1521, 3306, 5432, 5433, 5984, 6432, 7474, 7687, 8086, 8123, 9042, 9200, 9300, 26_257, 27_017, 27_018,
      27_019, 33_060, 54_322,
    ],
    caches: [6379, 6380, 11_211, 26_379],
    queues: [1883, 2113, 2181, 4222, 5671, 5672, 9092, 15_672, 61_616],
    debuggers: [2345, 5005, 5037, 5554, 5555, 5678, 5858, 9003, 9222, 9229, 9230],
    infrastructure: [2375, 2376, 2379, 2380, 4317, 4318, 4566, 4646, 6443, 8200, 8500, 10_250],
    proxies: [1080, 3128, 8118, 9050],
    screens: [3389, 5900, 5901, 6000, 6010],
    models: [11_434],
  }).flat(),
);
/** Only root listens below this, so clients trust whatever does. */
const FIRST_ORDINARY_PORT = 1024;
const LOOK_MS = 5000;
/** A port that was seen for this long is a service's, and is remembered for the next server. */
const STEADY_MS = 60_000;
const REMEMBERED_MS = 7 * 24 * 3_600_000;
/** The time at which a remembered port was last seen is stored this often. */
const REFRESH_MS = 3_600_000;

export interface PortRecords {
  load(): { port: number; seen_at: string }[];
  save(ports: { port: number; seen_at: string }[]): void;
}

async function listeningOnHost(): Promise<number[]> {
  if (process.platform !== 'linux') {
    const table = await runProgram('netstat', ['-an', '-p', 'tcp']);
    return Array.from(table.matchAll(/\.(\d+) +\S+ +LISTEN/g), ([, port]) => Number(port));
  }
  // A host may have no IPv6.
  const tables = await Promise.all(
    ['tcp', 'tcp6'].map((name) => readFile(`/proc/net/${name}`, 'latin1').catch(() => '')),
  );
  return Array.from(tables.join('').matchAll(/:([0-9A-F]{4}) \w+:0000 0A /g), ([, port = '']) =>
    Number.parseInt(port, 16),
  );
}

/** Knows the ports on which a guest could pass for a service of the host, such as while that restarts. */
export class HostServices implements Disposable {
  /** When this server first saw each port. */
  private readonly seen = new Map<number, number>();
  /** When each remembered port was last seen. */
  private readonly remembered: Map<number, number>;
  private readonly timer = setInterval(() => void this.look(), LOOK_MS).unref();

  constructor(
    private readonly records: PortRecords,
    private readonly now: () => number,
  ) {
    const stored = records.load().map(({ port, seen_at }) => [port, Date.parse(seen_at)] as const);
    this.remembered = new Map(stored.filter(([, seenAt]) => now() - seenAt < REMEMBERED_MS));
    void this.look();
  }

  /** Whether a forward that nobody asked for may have that number. */
  async allows(port: number): Promise<boolean> {
    await this.look();
    return port >= FIRST_ORDINARY_PORT && !USUAL_PORTS.has(port) && !this.seen.has(port) && !this.remembered.has(port);
  }

  [Symbol.dispose](): void {
    clearInterval(this.timer);
  }

  private async look(): Promise<void> {
    using own = Listener.noteOwnPorts();
    // The usual ports hold without it.
    const ports = (await listeningOnHost().catch(() => [])).filter((port) => !own.ports.has(port));
    const now = this.now();
    for (const port of ports) if (!this.seen.has(port)) this.seen.set(port, now);
    const steady = ports.filter((port) => now - (this.seen.get(port) ?? now) >= STEADY_MS);
    if (steady.every((port) => now - (this.remembered.get(port) ?? Number.NEGATIVE_INFINITY) < REFRESH_MS)) return;
    for (const port of steady) this.remembered.set(port, now);
    this.records.save(Array.from(this.remembered, ([port, seenAt]) => ({ port, seen_at: isoTime(seenAt) })));
  }
}
