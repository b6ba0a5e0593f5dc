import { setTimeout as sleep } from 'node:timers/promises';
import type { Accelerator } from '../src/adapters/qemu/host-qemu.js';
import type { Rig } from '../src/client/index.js';
import { coldBootMs } from './cold-boot.js';
import { amount, type Figure, median, ratio } from './figures.js';
import { machineProcesses, makeHome, NO_POOL, serve, totalMemoryOf } from './home.js';

const FORKS = 5;
const ROUNDS = 3;
const SETTLE_MS = 5000;
const MAX_PRIVATE_MB = 100;
/** Some 4,000 files, and a server that holds 100 MB. */
const INSTALL = 'mkdir project && cp -rL /usr/lib/python3* /usr/include project && sync';
const SERVER = `held = crypto.randomFillSync(Buffer.alloc(100 * 2 ** 20)); http.createServer((_, reply) => reply.end('up')).listen(8000, () => console.log('up'))`;

async function lastOf(rig: Rig, type: string): Promise<Record<string, unknown>> {
  let last = {};
  for await (const event of rig.history()) if (event.type === type) last = event.data;
  return last;
}

async function timeForks(
  method: string,
): Promise<Record<'ms' | 'pausedMs' | 'privateMb', number> & { accelerator: Accelerator }> {
  using places = makeHome(`${NO_POOL}[qemu]\nsnapshot_method = "${method}"\n[rigs]\nmemory_budget = "6GB"\n`);
  await using server = await serve(places);
  await using parent = await server.yard.open(
    { surface: 'terminal', forward_ports: false },
    { onStage: console.error },
  );
  await parent.exec(INSTALL);
  const { job } = await parent.act({ action: 'job_start', argv: ['node', '-e', SERVER] });
  await parent.act({ action: 'job_read', job, wait_ms: 120_000 });

  const [times, pauses, sizes]: [number[], number[], number[]] = [[], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    const forks = await parent.fork({ count: FORKS });
    times.push(performance.now() - start);
    const result = (await lastOf(parent, 'ActionEnded')).result as { method: string; paused_ms: number };
    if (method === 'auto' && result.method !== 'dirty_pages') throw new Error('This host cannot copy dirty pages.');
    pauses.push(result.paused_ms);
    await sleep(SETTLE_MS);
    for (const fork of forks) {
      const processes = machineProcesses(places, String((await lastOf(fork, 'RigReady')).machine_id));
      sizes.push(totalMemoryOf(processes, 'Private_Dirty'));
    }
    for (const fork of forks)
      if ((await fork.exec('curl -s localhost:8000')).stdout !== 'up') throw new Error('A fork lost its server.');
    await Promise.all(forks.map((fork) => fork.close()));
  }
  const accelerator = (await parent.info()).accelerator as Accelerator;
  return { ms: median(times), pausedMs: median(pauses), privateMb: median(sizes), accelerator };
}

export async function forkFigures(): Promise<Figure[]> {
  const dirty = await timeForks('auto');
  const full = await timeForks('migration');
  using places = makeHome('');
  const boot = (): Promise<number> => coldBootMs(places, dirty.accelerator, 'terminal', async () => {});
  const coldMs = Math.max(...(await Promise.all(Array.from({ length: FORKS }, boot))));
  return [
    ratio('five cold boots at once, over five forks of a working 1 GB rig', [coldMs, dirty.ms], 'ms', { least: 5 }),
    ratio('the same, by full migration', [coldMs, full.ms], 'ms'),
    ratio("the parent's pause, over that by full migration", [dirty.pausedMs, full.pausedMs], 'ms'),
    amount('Private_Dirty of a fresh fork', dirty.privateMb, 'MB', MAX_PRIVATE_MB),
    amount('the same, by full migration', full.privateMb, 'MB'),
  ];
}
