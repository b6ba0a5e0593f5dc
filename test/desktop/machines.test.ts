import { deflateRawSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Guest } from '../../src/plugin/guest.js';
import { rescale, stillSizeOf } from '../../src/surfaces/shared/picture/scaling.js';
import { ScreenCopy } from '../../src/surfaces/computer/screen-copy.js';
import { Desktop, HARD_TEXT } from '../support/desktop.js';
import { freshHome, ON_QEMU } from '../support/home.js';
import { EVERYTHING } from '../support/scope.js';

const LINES = EVERYTHING ? 20 : 3;

test('a desktop is restored from a template, takes typing, and outlives a park and its server', {
  timeout: 900_000,
}, async () => {
  const home = await freshHome(ON_QEMU).start();
  const desktop = new Desktop(await home.rig({ surface: 'computer' }));
  const empty = (await desktop.act('screenshot')).image;
  expect(empty).toMatchObject({ width: 1280, height: 800 });
  await desktop.typewriter('/workspace/typed');
  await desktop.rig.park();
  await home.stop('SIGKILL');
  desktop.rig = (await home.start()).yard.rig(desktop.rig.id);
  const { image } = await desktop.act('type', { text: `${HARD_TEXT}\n`.repeat(LINES), screenshot: true });
  expect(image.base64).not.toBe(empty.base64);
  await desktop.holds('typed', `${HARD_TEXT}\n`.repeat(LINES));
  expect(await desktop.sh('xdpyinfo')).toContain('1280x800 pixels');

  // Forks and rewinds are the same code on every surface, and a default run tries them on a terminal and a browser.
  if (!EVERYTHING) return;
  await desktop.rig.checkpoint();
  const fork = new Desktop((await desktop.rig.fork())[0]);
  await fork.type('fork\n');
  await fork.holds('typed', `${`${HARD_TEXT}\n`.repeat(LINES)}fork\n`);
  await desktop.sh('pkill lxterminal');
  await desktop.rig.rewind();
  await desktop.act('type', { text: 'again\n', screenshot: true });
  await desktop.holds('typed', `${`${HARD_TEXT}\n`.repeat(LINES)}again\n`);
});

test("each pixel of a still comes back as itself from the screen's", () => {
  for (let width = 200; width <= 2560; width += 59) {
    const screen = { width, height: 200 + ((width * 7) % 1401) };
    const still = stillSizeOf(screen);
    const all = Array.from({ length: still.width }, (_, x) => [x, x % still.height]);
    expect(all.map((point) => rescale(rescale(point, still, screen), screen, still)).join(' ')).toBe(all.join(' '));
  }
});

const TILE = deflateRawSync(Buffer.alloc(16, 'abc\0'));

test.each([
  ['a screen past the limit', { width: 100_000 }, [TILE]],
  ['a tile that is off the screen', { tiles: [{ index: 1, bytes: TILE.length }] }, [TILE]],
  ['a tile that unpacks to too much', {}, [deflateRawSync(Buffer.alloc(10_000_000))]],
  ['a tile that unpacks to too little', {}, [deflateRawSync(Buffer.alloc(15))]],
  ['more bytes than were announced', {}, [TILE, Buffer.alloc(1_000_000)]],
])('the server refuses %s', async (_fault, fields, parts) => {
  const take = (own, body) => {
    const head = {
      width: 2,
      height: 2,
      version: 1,
      layout: 1,
      pointer: [0, 0],
      tiles: [{ index: 0, bytes: body[0].length }],
    };
    const stream = {
      close() {},
      readMessage: async () => ({ ...head, ...own }),
      async *[Symbol.asyncIterator]() {
        for (const bytes of body) yield { channel: 1, bytes };
      },
    };
    return ScreenCopy.of(new Guest({ open: () => stream }, 1000)).take(new AbortController().signal);
  };
  expect(String((await take({}, [TILE])).pixels)).toBe('cba'.repeat(4));
  await expect(take(fields, parts)).rejects.toMatchObject({ code: 'action_failed' });
});
