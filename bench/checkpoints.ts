import type { Rig } from '../src/client/index.js';
import type { Places } from '../src/home/places.js';
import { snapshotsOf } from '../src/main/backends.js';
import { amount, type Figure, median, ratio } from './figures.js';
import { makeHome, NO_POOL, serve } from './home.js';

const MB = 1024 ** 2;
const ROUNDS = 5;
const MAX_UNCHANGED_MB = 10;

export async function run(rig: Rig, command: string): Promise<void> {
  const { exit_code, stderr } = await rig.exec(command);
  if (exit_code !== 0) throw new Error(`${command} failed: ${stderr}`);
}

/** Gives the pause, and the disk that the checkpoint has added. */
async function checkpoint(rig: Rig, places: Places): Promise<{ pausedMs: number; addedMb: number }> {
  const store = snapshotsOf(places);
  const before = await store.bytes();
  await rig.checkpoint();
  let pausedMs = Number.NaN;
  for await (const { type, data } of rig.history())
    if (type === 'ActionEnded') pausedMs = Number((data.result as { paused_ms?: number } | undefined)?.paused_ms);
  return { pausedMs, addedMb: ((await store.bytes()) - before) / MB };
}

async function withRig<Result>(use: (rig: Rig, places: Places) => Promise<Result>): Promise<Result> {
  using places = makeHome(NO_POOL);
  await using server = await serve(places);
  await using rig = await server.yard.open({ surface: 'terminal', forward_ports: false }, { onStage: console.error });
  return await use(rig, places);
}

function unchangedAfter(megabytes: number): Promise<{ pausedMs: number; addedMb: number }> {
  return withRig(async (rig, places) => {
    await run(rig, `head -c 1M /dev/urandom >seed; for _ in $(seq ${megabytes}); do cat seed; done >written`);
    await checkpoint(rig, places);
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++) rounds.push(await checkpoint(rig, places));
    return {
      pausedMs: median(rounds.map(({ pausedMs }) => pausedMs)),
      addedMb: Math.max(...rounds.map(({ addedMb }) => addedMb)),
    };
  });
}

export async function checkpointFigures(): Promise<Figure[]> {
  const small = await unchangedAfter(100);
  const large = await unchangedAfter(1024);
  return [
    amount('disk for a checkpoint with no change, after 100 MB were written', small.addedMb, 'MB', MAX_UNCHANGED_MB),
    amount('the same after 1 GB', large.addedMb, 'MB', MAX_UNCHANGED_MB),
    ratio("that checkpoint's pause after 1 GB, over after 100 MB", [large.pausedMs, small.pausedMs], 'ms', {
      most: 1.5,
    }),
  ];
}
