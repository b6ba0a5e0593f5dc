import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { STRETCH_MS } from '../src/actors/recording/recorder.js';
import { Masks } from '../src/actors/workspace/masks.js';
import { RecordingArchive } from '../src/actors/recording/recording-archive.js';
import { folderBlobs } from '../src/adapters/blobs/folder-blobs.js';
import { openDatabase } from '../src/adapters/sqlite/database.js';
import { sqliteEventStore } from '../src/adapters/sqlite/event-store.js';
import type { OpenRequest, RecordedEntry, Rig } from '../src/client/index.js';
import { inHome, type Places } from '../src/home/places.js';
import { isoTime } from '../src/protocol/units.js';
import { type Figure, inTurns, median, ratio, timeMs } from './figures.js';
import { makeHome, serve } from './home.js';
import { FIRST_AT, storeRigs } from './stored-rigs.js';

const MINUTE = 60_000;
const HOUR = 3_600_000;
const PICTURE_BYTES = 40 * 1024;
const SEEKS = 101;
const BLOCKS = 8;
const BLOCK_MS = 6000;
/** For what a server still has to store from its last block. */
const REST_MS = STRETCH_MS + 500;
const ON_JAIL = '[rigs]\nbackend = "jail"\n';

/** A picture and a line of output every second. */
async function storeRecording(places: Places, id: string, lengthMs: number): Promise<void> {
  const db = openDatabase(inHome(places, 'store'));
  const archive = new RecordingArchive(
    sqliteEventStore(db),
    folderBlobs(inHome(places, 'blobs')),
    new Masks(),
    Number.POSITIVE_INFINITY,
    () => {},
  );
  const second = (ms: number): RecordedEntry[] => [
    { kind: 'picture', at: isoTime(FIRST_AT + ms), jpeg_base64: randomBytes(PICTURE_BYTES).toString('base64') },
    { kind: 'print', at: isoTime(FIRST_AT + ms), track: 'commands', text: `second ${ms / 1000}\r\n` },
  ];
  for (let from = 0; from < lengthMs; from += STRETCH_MS) {
    const entries = Array.from({ length: STRETCH_MS / 1000 }, (_, index) => second(from + index * 1000)).flat();
    await archive.add({ id, workspace: 'default', conversation: null }, 1, { opening: second(from), entries });
  }
  db.close();
}

async function seekFigure(): Promise<Figure> {
  using places = makeHome();
  await storeRigs(places, 2);
  await storeRecording(places, 'rig_0', HOUR);
  await storeRecording(places, 'rig_1', MINUTE);
  await using server = await serve(places);
  const seek = (id: string, lengthMs: number) => (round: number) =>
    server.yard.rig(id).recording.at(isoTime(FIRST_AT + (((round * 37) % SEEKS) * lengthMs) / SEEKS));
  const [long, short] = await inTurns(SEEKS, seek('rig_0', HOUR), seek('rig_1', MINUTE));
  return ratio("a seek in an hour's replay, over one in a minute's", [median(long), median(short)], 'ms', { most: 3 });
}

/** Recording works between actions too, so each side has the host to itself for a while, and the mean counts. */
async function costFigure(
  name: string,
  request: OpenRequest,
  act: (rig: Rig) => Promise<unknown>,
  ready = act,
): Promise<Figure> {
  using on = makeHome(ON_JAIL);
  using off = makeHome(`${ON_JAIL}[recording]\nenabled = false\n`);
  await using recording = await serve(on);
  await using plain = await serve(off);
  const sides = [recording, plain].map(async ({ yard }) => {
    const rig = await yard.open(request);
    await ready(rig);
    return { rig, means: [] as number[] };
  });
  for (let block = 0; block < BLOCKS; block++) {
    for (const { rig, means } of await Promise.all(sides)) {
      await rig.recording.index().then(() => sleep(block === 0 ? REST_MS : 1000));
      let count = 0;
      let ms = 0;
      for (; ms < BLOCK_MS; count++) ms += await timeMs(() => act(rig));
      means.push(ms / count);
    }
  }
  const [a = 0, b = 0] = (await Promise.all(sides)).map(({ means }) => median(means));
  return ratio(`${name} with recording on, over off (\`jail\`)`, [a, b], 'ms', { most: 1.1 });
}

const COUNTER = `document.body.innerHTML = '<button onclick="this.textContent++">0</button>' + '<p>Some words to draw.'.repeat(40)`;

export async function replayFigures(): Promise<Figure[]> {
  return [
    await seekFigure(),
    await costFigure('a command', { surface: 'terminal' }, (rig) => rig.exec('ls -l /etc')),
    await costFigure(
      'a click',
      { surface: 'browser' },
      (rig) => rig.act({ action: 'click', selector: 'button' }),
      (rig) => rig.act({ action: 'evaluate', expression: COUNTER }),
    ),
  ];
}
