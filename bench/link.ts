import { bareMachine, bareSpawn, MB, megabytes, rawTransfer } from './bare-machine.js';
import { amount, type Figure, inTurns, median, ratio } from './figures.js';
import { makeHome, memoryOf, NO_POOL, serve } from './home.js';

const COMMANDS = 101;
const TRANSFERS = 7;
const FILE_MB = 200;
const MAX_GROWTH_MB = 64;

export async function linkFigures(): Promise<Figure[]> {
  using places = makeHome(NO_POOL);
  await using server = await serve(places);
  await using rig = await server.yard.open({ surface: 'terminal' }, { onStage: console.error });
  await using bare = await bareMachine('qemu');
  const { link } = bare;
  const [overRest, overLink] = await inTurns(
    COMMANDS,
    () => rig.exec(['true']),
    () => bareSpawn(link, ['true']),
  );

  const upload = (count: number): Promise<void> =>
    rig.upload(
      'big',
      (async function* () {
        yield* megabytes(count);
      })(),
    );
  const download = async (count: number): Promise<void> => {
    let bytes = 0;
    for await (const part of await rig.download('big')) bytes += part.length;
    if (bytes !== count * MB) throw new Error('The file did not come back whole.');
  };
  // The heap finds its size with the first buffers, whatever follows.
  await upload(FILE_MB / 4);
  await download(FILE_MB / 4);
  const before = memoryOf(server.pid, 'Rss');
  let peak = before;
  const watch = setInterval(() => (peak = Math.max(peak, memoryOf(server.pid, 'Rss'))), 250);
  const inward = await inTurns(
    TRANSFERS,
    () => upload(FILE_MB),
    () => rawTransfer(link, FILE_MB, 0),
  );
  const outward = await inTurns(
    TRANSFERS,
    () => download(FILE_MB),
    () => rawTransfer(link, 0, FILE_MB),
  );
  clearInterval(watch);

  const rates = ([file, raw]: [number[], number[]]): [number, number] => [
    (FILE_MB * 1000) / median(file),
    (FILE_MB * 1000) / median(raw),
  ];
  return [
    ratio('one recorded `true` through REST, over a bare spawn', [median(overRest), median(overLink)], 'ms', {
      most: 1.5,
    }),
    ratio(`speed of a ${FILE_MB} MB upload, over the raw link`, rates(inward), 'MB/s', { least: 0.7 }),
    ratio(`speed of a ${FILE_MB} MB download, over the raw link`, rates(outward), 'MB/s', { least: 0.7 }),
    amount("growth of the server's memory meanwhile", peak - before, 'MB', MAX_GROWTH_MB),
  ];
}
