import { EventEmitter, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Rigyard, watchSync } from '../src/client/index.js';
import { localFolder } from '../src/main/local.js';
import { type Figure, inTurns, median, ratio } from './figures.js';
import { makeHome, NO_POOL, serve } from './home.js';
import { makeRepository } from './rescue.js';

const ROUNDS = 21;

/** Each save is timed until the rig has acknowledged it, which is a little after the file is there. */
async function saveFigures(yard: Rigyard, backend: string, files: number): Promise<Figure[]> {
  using repository = makeRepository(files);
  const { folder } = repository;
  await using rig = await yard.open({ surface: 'terminal', backend, worktree: folder }, { onStage: console.error });
  const syncs = new EventEmitter();
  await using watch = watchSync(rig, localFolder(folder), { onSync: (result) => syncs.emit('sync', result) });
  watch.ended.catch((error: unknown) => syncs.emit('error', error));
  await once(syncs, 'sync');

  const figures: Figure[] = [];
  const kinds = { 'an edited': () => 'd0/1/0.txt', 'a new': (round: number) => `d0/1/new-${round}.txt` };
  for (const [kind, pathOf] of Object.entries(kinds)) {
    const save = async (round: number): Promise<void> => {
      writeFileSync(join(folder, pathOf(round)), `Round ${round}\n`);
      while (!(await once(syncs, 'sync'))[0].copied.includes(pathOf(round)));
    };
    const [saves, commands] = await inTurns(ROUNDS, save, () => rig.exec('true'));
    const { stdout } = await rig.exec(['cat', pathOf(ROUNDS - 1)]);
    if (stdout !== `Round ${ROUNDS - 1}\n`) throw new Error(`The rig has "${stdout}" in place of the last save.`);
    const name = `\`sync --watch\` of ${kind} file among ${files.toLocaleString('en')}, over one command, on \`${backend}\``;
    figures.push(ratio(name, [median(saves), median(commands)], 'ms', { most: 10 }));
  }
  return figures;
}

export async function syncFigures(): Promise<Figure[]> {
  using places = makeHome(NO_POOL);
  await using server = await serve(places);
  const figures: Figure[] = [];
  for (const backend of ['jail', 'qemu']) figures.push(...(await saveFigures(server.yard, backend, 50_000)));
  return figures;
}
