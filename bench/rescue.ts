import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Rig, Rigyard } from '../src/client/index.js';
import { type Figure, median, ratio, timeMs } from './figures.js';
import { makeHome, NO_POOL, serve } from './home.js';

const ROUNDS = 7;
const FILES_PER_FOLDER = 25;
const CHANGE = 'for n in 1 2 3 4 5; do echo a >>d0/$n/0.txt; done; git commit -qm Edit d0/1 d0/2; echo new >new.txt';

export function makeRepository(files: number): { folder: string } & Disposable {
  const folder = mkdtempSync(join(tmpdir(), 'rigyard-bench-'));
  for (let index = 0; index < files; index++) {
    const number = Math.floor(index / FILES_PER_FOLDER);
    const below = join(folder, `d${Math.floor(number / 40)}`, String(number % 40));
    mkdirSync(below, { recursive: true });
    writeFileSync(join(below, `${index % FILES_PER_FOLDER}.txt`), `File ${index}\n`.repeat(40));
  }
  const git = 'git -c user.name=Bench -c user.email=bench@rigyard.invalid -c gc.auto=0';
  execFileSync('sh', ['-c', `${git} init -q && ${git} add . && ${git} commit -qm First`], { cwd: folder });
  return { folder, [Symbol.dispose]: () => rmSync(folder, { recursive: true }) };
}

interface Times {
  discard: number[];
  command: number[];
  unchanged: number[];
  changed: number[];
}

/** Each close needs a rig of its own. They are forks, since a large folder takes long to copy into an emulated guest. */
async function timeCloses(yard: Rigyard, files: number): Promise<Record<keyof Times, number>> {
  using repository = makeRepository(files);
  await using parent = await yard.open(
    { surface: 'terminal', worktree: repository.folder },
    { onStage: console.error },
  );
  const times: Times = { discard: [], command: [], unchanged: [], changed: [] };
  const used = async (source: Rig): Promise<Rig> => {
    const [rig] = await source.fork();
    if (!rig) throw new Error('The fork gave no rig.');
    for (let count = 0; count < 3; count++) await rig.exec('true');
    times.command.push(await timeMs(() => rig.exec('true')));
    return rig;
  };
  const close = async (source: Rig, kind: keyof Times): Promise<void> => {
    const rig = await used(source);
    let rescued = false;
    times[kind].push(await timeMs(async () => ({ rescued } = await rig.close({ discard: kind === 'discard' }))));
    if (rescued !== (kind === 'changed')) throw new Error(`A close of the kind ${kind} gave rescued: ${rescued}.`);
  };
  for (let round = 0; round < ROUNDS; round++)
    for (const kind of ['discard', 'unchanged'] as const) await close(parent, kind);
  await parent.exec(CHANGE);
  for (let round = 0; round < ROUNDS; round++) await close(parent, 'changed');
  const { discard, command, unchanged, changed } = times;
  return { discard: median(discard), command: median(command), unchanged: median(unchanged), changed: median(changed) };
}

export async function rescueFigures(): Promise<Figure[]> {
  // So that each close does all of its work itself.
  using places = makeHome(`${NO_POOL}[rescue]\nevery = "1h"\n`);
  await using server = await serve(places);
  const small = await timeCloses(server.yard, 5000);
  const large = await timeCloses(server.yard, 50_000);
  const unchanged = (name: string, { discard, command, unchanged: ms }: typeof small): Figure =>
    ratio(name, [ms, 1.5 * discard + command], 'ms', { most: 1 });
  return [
    unchanged(
      'closing an unchanged rig of 5,000 files, over the sum of 1.5 closes with `--discard` and one command',
      small,
    ),
    unchanged('the same at 50,000 files', large),
    ratio(
      'a close that rescues a commit and four edits, with 50,000 files, over the same with 5,000',
      [large.changed, small.changed],
      'ms',
      { most: 2 },
    ),
  ];
}
