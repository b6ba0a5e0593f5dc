// One server's store, and nothing else of it. Told how many writers, it has them append for a while, and gives the count.
import { postgresStorage } from '../src/adapters/postgres/storage.js';
import { SYSTEM } from '../src/protocol/principal.js';
import { isoTime } from '../src/protocol/units.js';

const [url = '', host = ''] = process.argv.slice(2);
const { store, claims } = await postgresStorage(url, { host, secretKey: Buffer.alloc(32), leaseMs: 60_000 });
const scope = { workspace: 'w', conversation: null };
const data = { action_id: 'act_0123456789abcdef', action: 'exec', mutates: true, input: { command: 'npm test' } };
let rigs = 0;

async function claimed(): Promise<string> {
  const rig = `${host}-${rigs++}`;
  const stake = { rig, key: null, ...scope, person: 'p', agent: null, memoryBytes: 0 };
  await claims.claim(stake, { budgetBytes: 0, quotas: [], count: 1, ending: [], among: [] });
  return rig;
}

const writers: { rig: string; version: number }[] = [];
for (let count = 0; count < 20; count++) writers.push({ rig: await claimed(), version: 0 });

async function run({ count, ms }: { count: number; ms: number }): Promise<void> {
  const end = performance.now() + ms;
  let appends = 0;
  await Promise.all(
    writers.slice(0, count).map(async (writer) => {
      for (; performance.now() < end; appends++) {
        const event = { type: 'ActionStarted', data, at: isoTime(Date.now()), by: SYSTEM, ...scope };
        await store.append(`rig:${writer.rig}`, { version: writer.version++, epoch: 1, claim: writer.rig }, [event]);
      }
    }),
  );
  process.send?.(appends);
}

process.on('message', (order: { count: number; ms: number }) => void run(order));
process.on('disconnect', () => process.exit());
process.send?.(0);
