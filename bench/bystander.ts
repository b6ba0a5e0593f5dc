import { setTimeout as sleep } from 'node:timers/promises';
import type { Rig } from '../src/client/index.js';
import { type Figure, median, ratio, timeMs } from './figures.js';
import { makeHome, NO_POOL, serve, SMALL } from './home.js';
import { storeLongRigs } from './stored-rigs.js';

/** Below 1, it only shows that the group runs. */
const SCALE = Number(process.env.RIGYARD_BENCH_SCALE ?? 1);
const FILES = 150_000 * SCALE;
const ACTIONS = 20_000 * SCALE;
const ROUNDS = 3;
const MIN_WATCH_MS = 2000 * SCALE;
const JAIL = { surface: 'terminal', backend: 'jail' } as const;
const FILL = `mkdir /var/tmp/many && cd /var/tmp/many && for d in $(seq ${Math.ceil(FILES / 1000)}); do mkdir $d && (cd $d && seq 1000 | xargs touch); done`;

/** The slowest of the commands that the bystander runs, one after another, while the work lasts. */
async function slowestDuring(bystander: Rig, work: Promise<unknown>): Promise<number> {
  const watch = { isOver: false };
  const watched = work.finally(() => (watch.isOver = true));
  let slowest = 0;
  const call = async (): Promise<void> => {
    while (!watch.isOver) slowest = Math.max(slowest, await timeMs(() => bystander.exec('true')));
  };
  await Promise.all([watched, call()]);
  return slowest;
}

/** `prepare` gives the work of one round. The quiet server is watched for as long as that work took. */
async function figureOf(
  name: string,
  bystander: Rig,
  prepare: (round: number) => Promise<() => Promise<unknown>>,
): Promise<Figure> {
  const busy: number[] = [];
  const quiet: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const work = await prepare(round);
    const ms = await timeMs(async () =>
      busy.push(await slowestDuring(bystander, Promise.all([work(), sleep(MIN_WATCH_MS)]))),
    );
    quiet.push(await slowestDuring(bystander, sleep(ms)));
  }
  return ratio(
    `a bystander's slowest call while ${name}, over the same on an idle server`,
    [median(busy), median(quiet)],
    'ms',
    {
      most: 3,
    },
  );
}

export async function bystanderFigures(): Promise<Figure[]> {
  using places = makeHome(SMALL + NO_POOL);
  await storeLongRigs(places, ROUNDS, ACTIONS);
  await using server = await serve(places);
  const { yard } = server;
  await using bystander = await yard.open(JAIL, { onStage: console.error });
  await slowestDuring(bystander, sleep(MIN_WATCH_MS));
  const long = `a closed rig of ${ACTIONS.toLocaleString('en')} actions`;
  return [
    await figureOf(`a rig closes with ${FILES.toLocaleString('en')} files`, bystander, async () => {
      const rig = await yard.open(JAIL);
      const { exit_code, stderr } = await rig.exec(FILL);
      if (exit_code !== 0) throw new Error(stderr);
      return () => rig.close();
    }),
    await figureOf(`${long} is read`, bystander, async (round) => () => yard.rig(`rig_${round}`).info()),
    await figureOf(
      `${long} is reopened`,
      bystander,
      async (round) => () => yard.open({ ...JAIL, conversation: `talk${round}` }),
    ),
  ];
}
