import { expect, test } from 'vitest';
import { onEachEngine, watch } from '../support/browser.js';
import { eventually } from '../support/home.js';
import { picture } from '../support/pictures.js';

const filled = (colour) => `<body style="margin:0;height:100vh;background:#${colour}">`;

onEachEngine((browser, { home, engine, serve }) => {
  const { act, show, value, fault } = browser;
  const seen = (view) => () => {
    const last = view.pictures.at(-1) && picture(view.pictures.at(-1));
    return last && `${last.width}x${last.height} ${last.colour(last.width - 20, last.height - 20)}`;
  };

  test('a new viewer of a static page gets a picture, which follows the panel and the active tab', async () => {
    await show(`${filled('f00')}<a target="_blank" href="${serve(filled('00f'))}">On</a>`);
    const view = await watch(home, browser.rig);
    await expect.poll(seen(view)).toBe('1280x800 f00');
    await expect.poll(seen(await watch(home, browser.rig))).toBe('1280x800 f00');
    view.send({ type: 'resize', width: 4000, height: 3000 });
    await expect.poll(seen(view)).toBe('2560x1600 f00');
    view.send({ type: 'resize', width: 390.4, height: 700 });
    const { tab } = await act('click', { selector: 'a' });
    await expect.poll(seen(view)).toBe('390x700 00f');
    expect(view.states.at(-1).tabs.find(({ active }) => active).tab).toBe(tab);
  });

  test('a click from a still that a viewer has made stale is refused', async () => {
    await show('<p>Page');
    await act('screenshot');
    const view = await watch(home, browser.rig, { query: 'width=900&height=600' });
    await eventually(() => view.states.at(-1)?.width === 900);
    expect(await fault('click', { coordinate: [10, 10] })).toContain('coordinate: it is stale');
    await act('screenshot');
    await act('click', { coordinate: [10, 10] });
  });

  test("a person's input passes the chokepoint, and what they hold is let go when they leave", async () => {
    await show(`<input style="position:absolute;left:0;top:0;width:300px;height:50px"><p style="margin-top:200px">Words</p>
      <script>addEventListener('pointermove', (e) => window.buttons = e.buttons); addEventListener('pointerdown', (e) => window.shifted = e.shiftKey)</script>`);
    const ada = await home.principal({ name: `ada-${engine}`, kind: 'person' });
    const bob = await watch(home, browser.rig, await home.principal({ name: `bob-${engine}`, kind: 'person' }));
    const view = await watch(home, browser.rig, ada);
    await ada.yard.rig(browser.rig.id).takeControl();
    const typed = async () => /value="(.*)"/.exec((await act('extract')).content)?.[1];
    const press = (key) => ['key_down', 'key_up'].map((type) => ({ type, key }));
    view.send(...['pointer_down', 'pointer_up'].map((type) => ({ type, x: 20, y: 20 })), ...press('ž'), {
      type: 'text',
      text: '漢字',
    });
    bob.send(...press('x'), { type: 'sound', on: false }, { type: 'jump' });
    // On a German keyboard.
    view.send({ type: 'key_down', key: 'Shift' }, ...press('/'), ...press('A'), {
      type: 'pointer_down',
      x: 290,
      y: 27,
    });
    await expect.poll(typed).toBe('ž漢字/A');
    await expect.poll(() => bob.errors.map(({ code }) => code)).toEqual(['control_held', 'control_held', 'invalid']);
    bob.socket.terminate();
    await view.close();
    await ada.yard.rig(browser.rig.id).releaseControl();

    await expect.poll(() => value('shifted')).toBe(true);
    await act('hover', { selector: 'p' });
    await act('type', { text: 'abc' });
    expect([await typed(), await value('buttons')]).toEqual(['ž漢字/Aabc', 0]);
    expect((await home.events(browser.rig, 'InputSent')).some(({ by }) => by.name === ada.name)).toBe(true);
  });

  test('sound is sent only while a viewer has it on', async () => {
    await show(
      `<button onclick="const audio = new AudioContext(), tone = audio.createOscillator(); tone.connect(audio.destination); tone.start()">Play</button>`,
    );
    const [deaf, view] = [await watch(home, browser.rig), await watch(home, browser.rig)];
    await act('click', { selector: 'button' });
    view.send({ type: 'sound', on: true });
    await eventually(() => view.sound.length > 10);
    const samples = Array.from({ length: 1000 }, (_, at) => view.sound[10].readInt16LE(4 + at * 2));
    expect([String(view.sound[10].subarray(0, 4)), Math.max(...samples) > 10_000, deaf.sound]).toEqual([
      'PCM ',
      true,
      [],
    ]);
  });

  test('a slow viewer misses frames, and then sees the present', async () => {
    await show(`${filled('f00')}<canvas width="1200" height="700"></canvas><script>drawn = 0;
      const pen = document.querySelector('canvas').getContext('2d'), noise = pen.createImageData(1200, 700);
      noise.data.forEach((_, at) => noise.data[at] = at % 4 == 3 ? 255 : Math.random() * 255);
      timer = setInterval(() => pen.putImageData(noise, drawn++ % 50, 0), 50)</script>`);
    const [slow, quick] = [await watch(home, browser.rig), await watch(home, browser.rig)];
    slow.socket.pause();
    await eventually(() => quick.pictures.length > 40);
    await value('clearInterval(timer); document.body.style.background = "#00f"');
    slow.socket.resume();
    await expect.poll(seen(slow)).toBe('1280x800 00f');
    expect(slow.pictures.length).toBeLessThan(30);
  });
});
