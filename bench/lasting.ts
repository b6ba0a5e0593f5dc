import { setTimeout as sleep } from 'node:timers/promises';
import type { Rig } from '../src/client/index.js';
import type { Places } from '../src/home/places.js';
import { snapshotsOf } from '../src/main/backends.js';
import { run } from './checkpoints.js';
import { type Figure, median, ratio, timeMs } from './figures.js';
import { makeHome, memoryOf, NO_POOL, SMALL, serve } from './home.js';
import { copyHibernatedRig } from './stored-rigs.js';

const MB = 1024 ** 2;
const STEPS = 50;
const WAKES = 7;
const STARTS = 7;
const HIBERNATED = 200;
const SETTLE_MS = 3000;
/** A model's time between two calls. It is not counted. */
const THINKING_MS = 1500;
const SERVER = `http.createServer((_, reply) => reply.end('up')).listen(8000, () => console.log('up'))`;
const COMMIT = 'git add . && git -c user.name=a -c user.email=a@a.test commit -qm step';
const PROJECT = `cp -rL /usr/lib/python3*/{email,json,logging,unittest} . && git init -q && ${COMMIT}`;
/** What an agent does, turn by turn. */
const EDITS = [
  (step: number) => `sed -i '1i # step ${step}' json/decoder.py email/utils.py`,
  (step: number) => `head -n 200 logging/config.py >module_${step}.py`,
  () => `grep -rn 'def parse' email >found.txt`,
  () => `python3 -c 'import json; print(json.loads("[1]"))'`,
  () => COMMIT,
];

/** The time that the editing task's commands take, and the disk that its steps then hold. */
async function edit(steps: boolean): Promise<{ ms: number; taken: number; stepsMb: number; oneMb: number }> {
  using places = makeHome(NO_POOL);
  await using server = await serve(places);
  await using rig = await server.yard.open({ surface: 'terminal', steps }, { onStage: console.error });
  await run(rig, PROJECT);
  let ms = 0;
  for (let step = 0; step < STEPS; step++) {
    await sleep(THINKING_MS);
    ms += await timeMs(() => run(rig, EDITS[step % EDITS.length]?.(step) ?? ''));
  }
  await sleep(THINKING_MS);
  const stepsMb = (await snapshotsOf(places).bytes()) / MB;
  // Steps are thinned, so their number is in the name of the last.
  const taken = Number((await rig.steps()).at(-1)?.name.slice('step-'.length) ?? 0);
  return { ms, taken, stepsMb, oneMb: (await rig.checkpoint()).bytes / MB };
}

async function wakeAndOpenMs(): Promise<[number, number]> {
  using places = makeHome(NO_POOL);
  await using server = await serve(places);
  const open = (lasting: boolean): Promise<Rig> =>
    server.yard.open({ surface: 'terminal', lasting, forward_ports: false });
  await using rig = await open(true);
  await run(rig, PROJECT);
  const { job } = await rig.act({ action: 'job_start', argv: ['node', '-e', SERVER] });
  await rig.act({ action: 'job_read', job, wait_ms: 120_000 });
  const wakes: number[] = [];
  const opens: number[] = [];
  for (let round = 0; round < WAKES; round++) {
    await rig.hibernate();
    const start = performance.now();
    {
      await using fresh = await open(false);
      await run(fresh, 'true');
      opens.push(performance.now() - start);
    }
    wakes.push(await timeMs(() => run(rig, 'true')));
  }
  await run(rig, 'curl -sf localhost:8000');
  return [median(wakes), median(opens)];
}

async function hibernateOne(places: Places): Promise<string> {
  await using server = await serve(places);
  const rig = await server.yard.open({ surface: 'terminal', lasting: true });
  await run(rig, 'echo kept >mark');
  await rig.hibernate();
  return rig.id;
}

/** Shows that the server holds them all, and that a copy is a working rig. */
async function checkHibernated(places: Places, original: string): Promise<void> {
  await using server = await serve(places);
  const rigs = (await server.yard.rigs()).filter(({ state }) => state === 'hibernated');
  if (rigs.length !== HIBERNATED) throw new Error(`${rigs.length} rigs are hibernated.`);
  await using copy = server.yard.rig(rigs.find(({ id }) => id !== original)?.id ?? '');
  await run(copy, 'grep kept mark');
}

export async function hibernatedFigures(): Promise<Figure[]> {
  using full = makeHome(SMALL + NO_POOL);
  using empty = makeHome(SMALL + NO_POOL);
  const original = await hibernateOne(full);
  await copyHibernatedRig(full, original, HIBERNATED - 1);
  const sides = [full, empty].map((places) => ({ places, ms: [] as number[], mb: [] as number[] }));
  for (let round = 0; round < STARTS; round++)
    for (const { places, ms, mb } of sides) {
      const start = performance.now();
      await using server = await serve(places);
      ms.push(performance.now() - start);
      await sleep(SETTLE_MS);
      mb.push(memoryOf(server.pid, 'Rss') + memoryOf(server.parentPid, 'Rss'));
    }
  await checkHibernated(full, original);
  const both = (field: 'ms' | 'mb'): [number, number] => sides.map((side) => median(side[field])) as [number, number];
  return [
    ratio(`the server's start with ${HIBERNATED} hibernated rigs, over with none`, both('ms'), 'ms', { most: 1.2 }),
    ratio('its memory, likewise', both('mb'), 'MB', { most: 1.2 }),
  ];
}

export async function stepFigures(): Promise<Figure[]> {
  const stepped = await edit(true);
  const plain = await edit(false);
  return [
    ratio(
      `disk for an editing task of ${STEPS} commands, which got ${stepped.taken} steps, over one full checkpoint`,
      [stepped.stepsMb, plain.oneMb],
      'MB',
      { most: 2 },
    ),
    ratio("that task's commands with steps, over without", [stepped.ms, plain.ms], 'ms', { most: 1.1 }),
  ];
}

export async function wakeFigures(): Promise<Figure[]> {
  return [
    ratio('wake from hibernation to first command, over an open with the pool empty', await wakeAndOpenMs(), 'ms', {
      most: 2,
    }),
  ];
}
