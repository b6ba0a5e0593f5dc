import type { Rig } from '../src/client/index.js';
import type { Places } from '../src/home/places.js';
import { snapshotsOf } from '../src/main/backends.js';
import { amount, type Figure, median, ratio } from './figures.js';
import { makeHome, NO_POOL, serve } from './home.js';

const MB = 1024 ** 2;
const ROUNDS = 5;
export const STEPS = 50;
const MAX_UNCHANGED_MB = 10;
const COMMIT = 'git add . && git -c user.name=a -c user.email=a@a.test commit -qm step';
export const PROJECT = `cp -rL /usr/lib/python3*/{email,json,logging,unittest} . && git init -q && ${COMMIT}`;
/** What an agent does, turn by turn. */
export const EDITS = [
  (step: number) => `sed -i '1i # step ${step}' json/decoder.py email/utils.py`,
  (step: number) => `head -n 200 logging/config.py >module_${step}.py`,
  () => `grep -rn 'def parse' email >found.txt`,
  () => `python3 -c 'import json; print(json.loads("[1]"))'`,
  () => COMMIT,
];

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

/** The disk of a checkpoint after each step, and that of the first alone. */
function editingMb(): Promise<[number, number]> {
  return withRig(async (rig, places) => {
    await run(rig, PROJECT);
    const sizes: number[] = [];
    for (let step = 0; step < STEPS; step++) {
      await run(rig, EDITS[step % EDITS.length]?.(step) ?? '');
      sizes.push((await checkpoint(rig, places)).addedMb);
    }
    return [sizes.reduce((sum, size) => sum + size), sizes[0] ?? 0];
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
    ratio('disk for 50 checkpoints of an editing task, over the first alone', await editingMb(), 'MB', { most: 2 }),
  ];
}
