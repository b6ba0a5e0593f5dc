import { beforeAll, beforeEach, expect, test } from 'vitest';
import { click, keys, watch } from '../support/browser.js';
import { collect, eventually } from '../support/home.js';
import { picture } from '../support/pictures.js';
import { onEachPhone } from './hosts.js';
import { PROBE } from './stand-ins/screen.mjs';

onEachPhone((phone, { home, surface }) => {
  const still = async () => picture((await phone.act('screenshot')).image.base64);
  const rows = async () => (await phone.names()).filter((name) => name.startsWith('Row '));
  beforeAll(() => phone.install());
  beforeEach(async () => {
    await phone.act('stop_app', { app: PROBE });
    await phone.startProbe();
    await phone.act('rotate', { orientation: 'portrait' });
  });

  test('the outline is fenced, holds markup as text, and its refs take taps and long presses', async () => {
    const { text, elements } = await phone.act('ui_dump');
    expect(elements.map(({ name }) => name)).toContain('a > b & "c"');
    expect(text).toMatch(/untrusted[^]*- button "Target" #target \[ref=\w+\]/);
    const { ref } = await phone.byId('target');
    await phone.act('tap', { ref: ` [ref=${ref.toUpperCase()}]` });
    await phone.shows('Last: tap');
    const { image } = await phone.act('long_press', { ref: '#Target', screenshot: true });
    expect(picture(image.base64).height).toBeGreaterThan(picture(image.base64).width);
    await phone.shows('Last: long press');
  });

  test.each(['portrait', 'landscape'])(
    'in %s the picture is upright, and a tap off its centre hits',
    async (orientation) => {
      expect((await phone.act('rotate', { orientation })).turned).toBe(true);
      const { coordinate } = await phone.byId('target');
      const { width, height, colour } = await still();
      expect([width > height, coordinate[0] > 0.7 * width, coordinate[1] < 0.4 * height]).toEqual([
        orientation === 'landscape',
        true,
        true,
      ]);
      expect(colour(coordinate[0], coordinate[1] + 10)).toBe('f00');
      await phone.act('tap', { coordinate });
      await phone.shows('Last: tap');
    },
  );

  test('a coordinate from before a turn, one off the screen, and a ref that has gone, tap nothing', async () => {
    const { width } = await still();
    expect(await phone.fault('tap', { coordinate: [width, 5] })).toContain('outside the screenshot');
    await phone.act('rotate', { orientation: 'Landscape' });
    expect(await phone.fault('tap', { coordinate: [5, 5] })).toContain('stale');
    expect(await phone.fault('tap', { ref: 'e00000' })).toContain('stale');
    expect(await phone.fault('tap', { ref: 'Target' })).toContain('that ui_dump gave');
    expect(await phone.fault('tap')).toContain('one of ref, coordinate');
    await phone.shows('Last: nothing');
  });

  test('a swipe scrolls a list, by direction and by coordinates', async () => {
    const { ref, coordinate } = await phone.byId('rows');
    await phone.act('swipe', { ref, direction: 'up' });
    await expect.poll(rows).not.toContain('Row 1');
    const [x, y] = coordinate;
    const [first] = await rows();
    await phone.act('swipe', { start_coordinate: [x, y], coordinate: [x, y + 150] });
    await expect.poll(async () => (await rows())[0]).not.toBe(first);
  });

  test('text arrives as it is, and is kept in no event', async () => {
    const pieces = ['#tag', '~/x', ' a&b $c', ` it's "so"`, '50%sale %%s', ' `id` $(id);\\', '\r\n', '-n'];
    await phone.tap('field');
    for (const text of pieces) await phone.act('type', { text });
    const all = pieces.join('').replace('\r', '');
    await phone.holds(all);
    await phone.act('key', { key: ' Backspace', repeat: 2 });
    await phone.holds(all.slice(0, -2));
    expect(await phone.fault('key', { key: 'hyper' })).toContain('enter');
    expect(JSON.stringify(await collect(phone.rig.history()))).not.toContain('sale');
  });

  test('text beyond ASCII is typed whole, or not at all', async () => {
    const text = 'café 漢字';
    await phone.tap('field');
    const outcome = await phone.act('type', { text }).catch((error) => error);
    expect(outcome.code).toBe(surface === 'android' ? 'invalid' : undefined);
    await phone.holds(surface === 'android' ? '' : text);
  });

  test("a viewer gets the device's own size, taps and types, and is locked out while another has control", async () => {
    const ada = await home.principal({ name: 'ada', kind: 'person' });
    const view = await watch(home, phone.rig, { query: 'width=500&height=500', token: ada.token });
    const { width, height } = await eventually(() => view.pictures.length > 0 && view.states[0]);
    expect(picture(view.pictures[0])).toMatchObject({ width, height });
    const scale = width / (await still()).width;
    const press = async (id) => view.send(...click(...(await phone.byId(id)).coordinate.map((each) => each * scale)));

    await phone.rig.takeControl();
    await press('target');
    await eventually(() => view.errors.length > 0);
    await phone.rig.releaseControl();
    await press('field');
    view.send(...keys('Shift', 'H'), { type: 'text', text: 'ix' }, ...keys('Backspace'));
    await phone.holds('Hi');
    await phone.shows('Last: nothing');
    await press('target');
    await phone.shows('Last: tap');
    await view.close();
  });
});
